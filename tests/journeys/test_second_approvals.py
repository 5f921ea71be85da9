"""One card, and more than one plan for a cluster: what the first did and showed still counts."""

import pytest

from bot.domain.rollout.progress import Button
from tests.support.bot import CNI, DNS_LATER, POLL, environment
from tests.support.rollouts import THREE, a_while, approve, fail_first, offer


def stopped_midway_and_approved_again(bot):
    """The second plan is frozen, so all that is installed is the first one's doing."""
    addon = bot.cluster("prod-a").addons["vpc-cni"]
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", *CNI[1:])
    card = bot.card
    bot.press(card, "Approve")
    bot.press(card, "Cancel")
    bot.minutes(9)
    bot.tick(POLL)
    bot.say("freeze prod 2d for the sale")
    bot.press(card, "Approve")
    assert addon.version == CNI[1]
    return card, addon


def test_what_an_earlier_plan_installed_can_be_rolled_back_while_a_later_one_waits(bot):
    card, _ = stopped_midway_and_approved_again(bot)

    first, second = bot.view(card).plans
    assert (first.buttons, first.changed) == ((Button.ROLL_BACK,), 1)
    assert (second.buttons, bot.states(card)) == ((Button.CANCEL,), {"prod-a": "waiting"})
    bot.press(card, "Roll back")
    assert [each.plan.targets for each in bot.view().plans] == [[CNI[0]]]


def test_a_later_plan_that_sent_nothing_does_not_hide_the_harm_of_an_earlier_one(bot):
    card, addon = stopped_midway_and_approved_again(bot)
    bot.press(card, "Cancel")

    addon.status, addon.issues = "DEGRADED", ["AdmissionRequestDenied"]
    bot.tick(POLL)

    assert bot.states(card) == {"prod-a": "unhealthy"}


@pytest.mark.parametrize("attempts", [1, 2])
def test_a_later_plan_that_installed_nothing_leaves_the_whole_way_back(bot, attempts):
    addon = bot.cluster("prod-a").addons["vpc-cni"]
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", *CNI[1:3])
    first = bot.card
    bot.press(first, "Approve")
    bot.minutes(6)
    for _ in range(4):
        bot.tick(POLL)
    bot.release("vpc-cni", CNI[3])
    for label in ("Approve", "Resume")[:attempts]:
        addon.outcomes = ["fail"]
        bot.press(bot.card, label)
        bot.minutes(6)
        bot.tick(POLL)

    bot.press(first, "Roll back")

    assert (addon.version, bot.paths()["prod-a"][-1]) == (CNI[2], CNI[0])


def test_a_plan_is_not_credited_with_what_a_later_one_installed(bot):
    offer(bot, *THREE).outcomes = ["fail"]
    card = approve(bot)
    a_while(bot)

    bot.press(card, "Resume")
    a_while(bot, 3)

    assert [(each.changed, each.buttons) for each in bot.view().plans] == [(3, (Button.ROLL_BACK,))]


def test_a_plan_still_counts_a_cluster_that_has_since_moved_on(bot):
    _, card = fail_first(bot)

    bot.release("coredns", DNS_LATER)
    approve(bot)
    a_while(bot, 2)

    assert [each.changed for each in bot.view(card).plans] == [1]
