"""The contract of the Store port, which holds over the emulator and over the in-memory DynamoDB."""

import random
import zlib
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.adapters.store.items import encode
from bot.app.ports import MOST_WRITES, Archive, Conflict, Delete, Unavailable, Unchanged, Unreadable
from bot.app.records.outbox import OutboxMessage
from bot.domain.audit import Action, Event
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.snapshot import Heartbeat
from bot.domain.people import EKSBOT
from bot.domain.rollout.locks import Lock, Locks
from tests.support.bot import MONDAY


@pytest.fixture
def store(bot, either_aws):
    bot.configure()
    return bot.store


def post(key, body=""):
    return OutboxMessage(key, "platform", body, MONDAY)


def test_a_write_from_a_stale_read_conflicts(store):
    first = store.save(Locks())
    store.save(replace(first, held=(Lock("a", "plan", "prod"),)))

    for stale in (Locks(), first, Delete(first), Unchanged(first), Archive(first)):
        with pytest.raises(Conflict):
            store.commit(stale)
    assert [lock.cluster for lock in store.get(Locks).held] == ["a"]


def test_an_audit_entry_whose_detail_was_an_enum_is_read_back(store):
    store.commit(Event(MONDAY, Action.REQUEST, EKSBOT, detail=Action.RESUME))

    assert [event.detail for event in store.events()] == ["resume"]


def test_a_commit_is_all_or_nothing(store):
    store.commit(Controls())

    with pytest.raises(Conflict):
        store.commit(post("a"), Event(MONDAY, Action.STEP, EKSBOT), Unchanged(Controls()))

    assert (store.all(OutboxMessage), list(store.events())) == ([], [])


def test_an_archived_record_is_found_by_key_and_no_longer_listed(store):
    stored = store.save(post("a"))

    store.commit(Archive(stored))

    assert (store.all(OutboxMessage), store.get(OutboxMessage, "a")) == ([], None)
    assert store.get(OutboxMessage, "a", archived=True) == stored


def test_reads_page(store):
    stored = [store.save(bulky(str(n), 300)) for n in range(5)]

    assert store.all(Heartbeat) == stored


def test_a_record_comes_back_whole_at_its_next_revision(store):
    saved = store.save(store.save(post("a", "naïve ✅")))

    assert store.get(OutboxMessage, "a") == saved == replace(post("a", "naïve ✅"), rev=2)


def test_a_deleted_record_is_gone_and_cannot_be_written_from_an_earlier_read(store):
    stored = store.save(post("a"))

    store.commit(Delete(stored))

    assert store.get(OutboxMessage, "a", archived=True) is None
    with pytest.raises(Conflict):
        store.commit(stored)


def test_a_listing_is_in_key_order_and_a_prefix_matches_whole_parts(store):
    store.commit(post("b"), post("é"), post("ab"), post("a"), post("B"))

    assert [found.key for found in store.all(OutboxMessage)] == ["B", "a", "ab", "b", "é"]
    assert [found.key for found in store.all(OutboxMessage, "a")] == ["a"]


def test_a_partition_is_read_as_it_is_now_and_without_the_others(store):
    first = store.save(Locks(), post("a"))
    assert store.read_partition(Locks) == [first]

    second = store.save(replace(first, held=(Lock("a", "plan", "prod"),)))

    assert store.read_partition(Locks) == [second]


def test_events_are_read_from_either_end_and_since_a_time(store):
    events = [Event(MONDAY + timedelta(hours=n), Action.STEP, EKSBOT) for n in range(3)]
    store.commit(events[1], events[2], events[0])

    assert list(store.events()) == events[::-1]
    assert list(store.events(newest_first=False, since=events[1].at)) == events[1:]


def test_a_key_too_long_to_store_is_not_found(store):
    assert store.get(OutboxMessage, "k" * 2000) is None


def test_a_commit_holds_a_hundred_writes_and_no_more(store):
    posts = [post(str(n)) for n in range(101)]

    with pytest.raises(Unavailable, match="ValidationException"):
        store.commit(*posts)
    assert store.all(OutboxMessage) == []

    store.commit(*posts[:100])
    assert len(store.all(OutboxMessage)) == 100


def test_a_commit_cannot_touch_one_record_twice(store):
    with pytest.raises(Unavailable, match="ValidationException"):
        store.commit(Locks(), Unchanged(Locks()))

    assert store.get(Locks) is None


def bulky(name, kilobytes):
    """With text that does not compress."""
    return Heartbeat(name, error=random.Random(name).randbytes(kilobytes * 900).hex())


@pytest.mark.slow
def test_a_transaction_of_more_than_4_mb_is_refused_in_memory(bot):
    bot.configure()
    items = [bulky(str(n), 350) for n in range(13)]

    with pytest.raises(Unavailable, match="4 MB"):
        bot.store.commit(*items)
    bot.store.commit(*items[:11])

    assert len(bot.store.all(Heartbeat)) == 11


def test_an_audit_entry_with_very_many_clusters_takes_several_lines(store):
    clusters = tuple(f"cluster-{n}" for n in range(10_000))
    posts = [post(str(n)) for n in range(MOST_WRITES - 1)]

    store.commit(*posts, Event(MONDAY, Action.SKIP, EKSBOT, clusters=clusters))

    lines = list(store.events())
    assert sorted(c for line in lines for c in line.clusters) == sorted(clusters)
    assert max(len(line.clusters) for line in lines) == 2500


@pytest.mark.parametrize(
    "damage",
    [
        {"body": {"B": b"not compressed"}},
        {"body": {"B": zlib.compress(b'{"key": null}')}},
        {"body": {"S": "typed into the console"}},
        {"v": {"S": "one"}},
        {"rev": {"N": "7"}},
    ],
    ids=["garbage", "a wrong type", "no binary body", "no version", "another revision"],
)
def test_an_item_that_cannot_be_decoded_is_named_and_never_absent(bot, store, damage):
    good, bad = store.save(post("a")), store.save(post("b"))
    dynamodb = bot.deployment.session.client("dynamodb")
    dynamodb.put_item(TableName=bot.deployment.name, Item=encode(bad) | damage)

    for read in (store.read_each, store.read_partition):
        first, item = read(OutboxMessage)
        assert (first, item.kind, item.key) == (good, OutboxMessage, ("b",))
    for read in (lambda: store.all(OutboxMessage), lambda: store.get(OutboxMessage, "b")):
        with pytest.raises(Unreadable, match="outbox/post#b#"):
            read()
