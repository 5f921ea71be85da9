"""The Store's contract for records that are too large for one item."""

import random
from base64 import urlsafe_b64encode
from contextlib import suppress
from itertools import count

import pytest
from msgspec.structs import replace

from bot.adapters.store.items import encode, key_of
from bot.adapters.store.table import Table
from bot.app.ports import MOST_WRITES, Archive, Conflict, Delete, Unchanged, Unreadable
from bot.domain.audit import Action, Event
from bot.domain.fleet.snapshot import Heartbeat
from bot.domain.news.announced import AnnouncedVersions, Announcement
from bot.domain.people import EKSBOT
from sandbox.deployment import Killed
from tests.support.bot import MONDAY

pytestmark = pytest.mark.slow

LARGE, HUGE = 5000, 10_000  # Clusters: enough for one chunk, and for two.


def told(clusters=LARGE, seed=0, addon="coredns"):
    """Each name is as long as EKS allows, and as random."""
    source = random.Random(seed)
    names = (urlsafe_b64encode(source.randbytes(75)).decode() for _ in range(clusters))
    return AnnouncedVersions("a", addon, dict.fromkeys(names, Announcement(("v1",))))


class Processes:
    """Each store is that of a new process, on one table."""

    def __init__(self, bot):
        bot.configure()
        self._deployment = bot.deployment
        self.client, self.table = bot.deployment.session.client("dynamodb"), bot.deployment.name

    def store(self, before_request=None):
        if not before_request:
            return Table(self.client, self.table)
        client, numbers = self._deployment.new_session().client("dynamodb"), count()
        hook = lambda **_: before_request(next(numbers))  # noqa: E731
        client.meta.events.register("before-parameter-build.dynamodb", hook)
        return Table(client, self.table)

    def read(self, archived=False):
        return self.store().get(AnnouncedVersions, "a", "coredns", archived=archived)

    def items(self, prefix=""):
        pages = self.client.get_paginator("scan").paginate(TableName=self.table)
        return [i for page in pages for i in page["Items"] if i["sk"]["S"].startswith(prefix)]

    def put(self, item):
        self.client.put_item(TableName=self.table, Item=item)


@pytest.fixture
def both(bot, either_aws):
    return Processes(bot)


@pytest.fixture
def memory(bot):
    return Processes(bot)


def killed_at(number):
    def before_request(made):
        if made == number:
            raise Killed

    return before_request


def test_ten_thousand_clusters_are_one_record_to_every_kind_of_read(both):
    stored = both.store().save(told(HUGE))

    assert len(both.items("chunk#")) == 2
    assert {(item["pk"]["S"], item["v"]["N"]) for item in both.items()} == {("news", "3")}
    assert both.read() == stored
    assert both.store().all(AnnouncedVersions) == [stored]
    assert both.store().read_partition(AnnouncedVersions) == [stored]


def test_a_small_record_is_one_item(both):
    stored = both.store().save(told(100))

    assert both.items() == [encode(stored)]


def test_a_full_commit_with_large_records_and_a_long_audit_entry_is_all_or_nothing(memory):
    store = memory.store()
    sizes = [HUGE] * 3 + [LARGE] * 2 + [1] * (MOST_WRITES - 7)
    records = [told(size, addon=f"addon-{n:02}") for n, size in enumerate(sizes)]
    event = Event(MONDAY, Action.SKIP, EKSBOT, clusters=tuple(map(str, range(HUGE))))
    beat = store.save(Heartbeat("a"))

    with pytest.raises(Conflict):
        store.commit(*records, event, Unchanged(Heartbeat("a")))
    assert memory.items() == [encode(beat)]

    store.commit(*records, event, Unchanged(beat))
    assert memory.store().all(AnnouncedVersions) == [replace(r, rev=1) for r in records]


def test_of_two_writers_the_second_conflicts_and_spoils_nothing(both):
    first, second = both.store(), both.store()
    stored = first.save(told())
    assert second.all(AnnouncedVersions) == [stored]
    winner = first.save(replace(told(seed=1), rev=stored.rev))

    stale = (replace(told(HUGE, seed=2), rev=1), Archive(stored), told())
    for write in (*stale, Delete(stored), Unchanged(stored)):
        with pytest.raises(Conflict):
            second.commit(write)

    assert both.read() == winner
    assert len(both.items()) == 2


@pytest.mark.parametrize("first", [5, LARGE])
def test_a_late_delete_leaves_no_chunk_of_a_record_that_was_made_again(both, first):
    slow, other = both.store(), both.store()
    stored = slow.save(told(first))
    other.commit(Delete(other.get(AnnouncedVersions, "a", "coredns")))
    again = other.save(told(HUGE))

    with pytest.raises(Conflict):
        slow.commit(Delete(stored))

    assert both.read() == again


@pytest.mark.parametrize("ending", ["replaced", "deleted"])
@pytest.mark.parametrize("after_requests", [1, 2])
def test_a_read_that_overlaps_a_write_gives_what_is_there_now(memory, ending, after_requests):
    writer = memory.store()
    stored = writer.save(told(HUGE))
    latest = replace(told(HUGE, seed=1), rev=1) if ending == "replaced" else Delete(stored)

    def meanwhile(made):
        if made == after_requests:
            writer.commit(latest)

    found = memory.store(meanwhile).all(AnnouncedVersions)

    assert found == ([replace(latest, rev=2)] if ending == "replaced" else [])


def test_a_record_that_shrinks_empties_its_chunks_and_can_grow_again(both):
    both.store().commit(told(HUGE))
    store = both.store()

    small = store.save(replace(told(5), rev=store.all(AnnouncedVersions)[0].rev))

    assert both.read() == small
    assert [chunk["body"]["B"] for chunk in both.items("chunk#")] == [b"", b""]
    assert store.save(replace(told(seed=1), rev=small.rev)) == both.read()


@pytest.mark.parametrize("last_size", [5, HUGE])
def test_chunks_are_deleted_with_their_head_even_by_a_new_process(both, last_size):
    writer, store = both.store(), both.store()
    writer.commit(replace(told(last_size), rev=writer.save(told(HUGE)).rev))

    store.commit(Delete(store.get(AnnouncedVersions, "a", "coredns")))

    assert both.items() == []


def test_chunks_are_archived_with_their_head(both):
    store = both.store()
    stored = store.save(told())

    store.commit(Archive(stored))

    assert (both.read(), both.read(archived=True)) == (None, stored)
    assert [item["pk"]["S"] for item in both.items()] == ["archive#news"] * 2


def test_the_chunks_of_a_head_that_was_deleted_by_hand_are_ignored(both):
    stored, store = both.store().save(told(HUGE)), both.store()

    both.client.delete_item(TableName=both.table, Key=key_of(stored))

    assert store.read_partition(AnnouncedVersions) == []
    assert store.save(told(seed=1)) == both.read()


@pytest.mark.parametrize("damage", ["missing", "changed", "not binary"])
def test_a_missing_or_damaged_chunk_is_unreadable_until_it_is_put_back(both, damage):
    stored, store = both.store().save(told()), both.store()
    [chunk] = both.items("chunk#")
    match damage:
        case "missing":
            both.client.delete_item(TableName=both.table, Key={k: chunk[k] for k in ("pk", "sk")})
        case "changed":
            both.put(chunk | {"body": {"B": chunk["body"]["B"][::-1]}})
        case "not binary":
            both.put(chunk | {"body": {"S": "typed into the console"}})

    for read in (store.read_each, store.read_partition):
        [item] = read(AnnouncedVersions)
        assert (item.kind, item.key) == (AnnouncedVersions, ("a", "coredns"))
    with pytest.raises(Unreadable, match=r"news/told#a#coredns#.*missing or damaged"):
        both.read()

    both.put(chunk)
    assert store.read_partition(AnnouncedVersions) == [stored]


def test_a_large_record_is_written_in_one_request_so_a_kill_leaves_nothing_half_done(memory):
    for number in count():
        with suppress(Killed):
            saved = memory.store(killed_at(number)).save(told(HUGE))
            break
        assert memory.items() == []

    assert (number, memory.read()) == (1, saved)
