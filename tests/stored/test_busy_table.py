"""A table that the last release left in the middle of its work: see write_busy_dump.py."""

import pytest

from bot.app.records.holds import load_controls
from bot.domain.fleet.holds import Cause
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import Code
from sandbox.services.slack import SimMessage
from tests.stored.dumps import BUSY, restore
from tests.support.bot import BEN, CHANNEL, CNI, DNS, DNS_NEXT, MINORS, POLL, buttons, text_of

pytestmark = pytest.mark.slow

OLD, NEW = "v1.0.0-eksbuild.1", "v1.0.1-eksbuild.1"


@pytest.fixture
def dump(bot):
    """Moved, and polled once."""
    dump = restore(bot, BUSY)
    bot.tick()
    bot.tick()
    return dump


def new_messages(bot, dump):
    old = {message["ts"] for message in dump["messages"]}
    return [m for ts, m in bot.slack.channels[CHANNEL].log.items() if ts not in old]


def as_posted(dump, label, *words):
    """The card that had this button before the upgrade, as it was then."""
    cards = (SimMessage(**fields) for fields in dump["messages"])
    with_button = (c for c in cards if any(name.startswith(label) for name in buttons(c)))
    [card] = [card for card in with_button if all(word in text_of(card) for word in words)]
    return card


def as_it_is(bot, card):
    return bot.slack.channels[CHANNEL].log[card.ts]


def updates(bot, prefix):
    return [update for update in bot.updates if update[0].startswith(prefix)]


def test_the_move_and_the_first_poll_say_nothing_and_raise_no_trouble(bot, dump):
    holds = load_controls(bot.store)[1].known

    assert new_messages(bot, dump) == []
    assert bot.audit("hold") == bot.audit("outside-change") == []
    assert {key: [(i.name, i.cause) for i in hold.incidents] for key, hold in holds.items()} == {
        ("vpc-cni", CNI[1]): [("lab-a", Cause.FAILED)],
        ("coredns", DNS_NEXT): [("prod-a", Cause.ROLLBACK_ASKED)],
    }


def test_the_rollout_and_the_round_finish_and_no_cluster_is_updated_twice(bot, dump):
    for _ in range(12):
        bot.minutes(15, each=5)
        bot.tick()

    assert sorted(name for name, _ in updates(bot, "edge")) == [
        f"edge-{n:03}" for n in range(41, 300)
    ]
    round = [(u.cluster.name, u.addon) for u in bot.eks.updates if u.addon.startswith("round")]
    assert round == [("shop-b", "round-b"), ("shop-a", "round-c"), ("shop-b", "round-c")]
    assert len(bot.updates) == 259 + 3  # So nothing that is frozen, soaking, skipped or held.
    plans = [plan for plan in bot.store.all(Plan) if plan.environment in ("edge", "shop")]
    assert {(plan.status, plan.ending) for plan in plans} == {(Status.ENDED, None)}
    told = new_messages(bot, dump)
    assert any("300 clusters upgraded" in text_of(message) for message in told)
    assert [m.text for m in told if bot.slack.live_mentions(m) or not m.thread_ts] == []


def test_the_halted_plan_has_ended_and_its_old_resume_points_to_the_new_one(bot, dump):
    card = as_posted(dump, "Resume", "VPC CNI")
    [halted] = [plan for plan in bot.store.all(Plan) if plan.environment == "lab" and plan.votes]
    assert (halted.status, halted.ending.reason.code) == (Status.ENDED, Code.STEP_FAILED)

    assert "newest Resume" in bot.press(card, "Resume")
    assert updates(bot, "lab") == []

    bot.press(as_it_is(bot, card), "Resume")
    bot.minutes(30, each=5)
    assert updates(bot, "lab") == [(f"lab-{name}", CNI[1]) for name in "abc"]


def test_the_open_rollback_keeps_its_vote_and_the_plan_that_it_paused_is_over(bot, dump):
    bot.press(as_posted(dump, "Approve rollback"), "Approve rollback", BEN)
    bot.minutes(20, each=5)
    bot.tick(POLL)

    assert updates(bot, "prod") == [("prod-a", DNS)]
    assert [m.text for m in new_messages(bot, dump) if bot.slack.live_mentions(m)] == []


def test_the_pull_request_is_followed_through_its_merge(bot, dump):
    bot.github.merge(1)
    bot.minutes(6)
    [staging] = [cluster for cluster in bot.eks.clusters if cluster.name == "staging-a"]
    staging.addons["pinned"].version = NEW
    for _ in range(3):
        bot.tick(POLL)

    [plan] = [plan for plan in bot.store.all(Plan) if plan.environment == "staging"]
    assert (plan.status, plan.ending, len(bot.github.pulls)) == (Status.ENDED, None, 1)


def test_the_soak_needs_only_the_half_that_is_left(bot, dump):
    bot.press(as_posted(dump, "Cancel", "kube-proxy"), "Cancel")  # It would only take time.
    for _ in range(7):
        bot.tick(2 * POLL)
    assert updates(bot, "live") == []

    bot.tick(2 * POLL)

    assert updates(bot, "live") == [("live-a", NEW)]


def test_auto_keeps_its_first_approval_and_leaves_what_was_skipped_or_cancelled(bot, dump):
    bot.eks.release("trusted", "v1.0.2-eksbuild.1", MINORS)
    for _ in range(3):
        bot.tick(POLL)

    taken = [(u.addon, u.version) for u in bot.eks.updates if u.cluster.name == "auto-a"]
    assert taken == [("trusted", "v1.0.2-eksbuild.1")]
    assert [p.addon for p in bot.store.all(Plan) if p.auto and p.is_live] == []


def test_the_freeze_holds_until_it_is_lifted_and_the_block_stays(bot, dump):
    assert updates(bot, "frozen") == []

    bot.say("unfreeze frozen")
    bot.minutes(3)

    assert [u.addon for u in bot.eks.updates if u.cluster.name == "frozen-a"] == ["waiting"]
    assert "drops queries" in bot.say("status")


def test_the_way_back_from_an_upgrade_is_still_known(bot, dump):
    bot.say("rollback dev soaking")

    assert bot.paths() == {"dev-a": (NEW, OLD)}
