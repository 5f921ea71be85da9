"""Upgrades that take several steps, when something goes wrong on one of them."""

import pytest

from bot.domain.rollout.reasons import Code
from tests.support.bot import CNI, MINORS, buttons, environment, team
from tests.support.rollouts import THREE, a_while, approve, degrade, in_status, started
from tests.support.trouble import calls, on_hold


def two_steps(bot, *names):
    addons = [bot.cluster(name).addons["vpc-cni"] for name in names]
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", CNI[1], CNI[2])
    return addons[0]


def broadcasts(card):
    return [reply for reply in card.replies if reply.broadcast]


def put_back_a_step(bot, card, addon):
    addon.version = CNI[1]
    degrade(addon)


def fail_half_way_back(bot, card, addon):
    bot.press(card, "Roll back")
    addon.outcomes = ["fail-degraded"]
    approve(bot)


@pytest.mark.parametrize("go_down", [put_back_a_step, fail_half_way_back])
def test_a_cluster_that_comes_down_to_a_step_is_not_said_to_have_landed_late(bot, go_down):
    addon = two_steps(bot, "prod-a")
    card = approve(bot)
    a_while(bot, 3)
    before = broadcasts(card)

    go_down(bot, card, addon)
    a_while(bot, 2)

    assert (addon.version, broadcasts(card)) == (CNI[1], before)


def test_a_cluster_that_is_ill_on_a_step_taken_by_hand_ends_the_plan_and_is_told_of(bot):
    addon = two_steps(bot, *THREE[:2])
    bot.say("freeze prod 1d lunch")
    card = approve(bot)
    addon.version = CNI[1]
    degrade(addon)
    a_while(bot)

    bot.say("unfreeze prod")
    a_while(bot, 3)

    assert (in_status(bot), bot.reasons("prod-b")) == ({"prod-a": "in trouble"}, [Code.ON_HOLD])
    assert (started(bot), len(calls(bot)), broadcasts(card)) == ([], 1, [])
    assert card.text.startswith("🔴")


@pytest.mark.parametrize("canary", [0, 1], ids=["of the last step", "of the whole path"])
def test_each_canary_is_read_again(bot, canary):
    bot.eks.release("vpc-cni", CNI[1], MINORS)
    bot.cluster("prod-a", addons={"vpc-cni": CNI[1]})
    bot.cluster("prod-b")
    bot.cluster("prod-c")
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", CNI[2])
    approve(bot)
    while ("prod-b", CNI[2]) not in bot.updates:
        bot.minutes(3)
    bot.say("freeze prod 1d lunch")
    a_while(bot)
    assert bot.states() == {"prod-a": "healthy", "prod-b": "healthy", "prod-c": "waiting"}

    degrade(bot.eks.clusters[canary].addons["vpc-cni"])
    bot.say("unfreeze prod")
    bot.minutes(3)

    assert "prod-c" not in started(bot)


def test_a_step_that_failed_stays_on_hold_although_other_clusters_take_the_target(bot):
    failing = bot.cluster("prod-a", {"team": "one"}).addons["vpc-cni"]
    bot.cluster("prod-b", {"team": "two"}, addons={"vpc-cni": CNI[1]})
    bot.eks.release("vpc-cni", CNI[1], MINORS)
    teams = {
        "one": team(match={"tags": {"team": "one"}}),
        "two": team("CTWO", match={"tags": {"team": "two"}}),
    }
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("vpc-cni", CNI[2])
    failing.outcomes = ["fail-degraded"]

    card = approve(bot)
    approve(bot, bot.cards("CTWO")[-1])
    a_while(bot, 3)

    assert bot.updates == [("prod-a", CNI[1]), ("prod-b", CNI[2])]
    assert on_hold(bot, CNI[1], "vpc-cni") == [("prod-a", "failed")]
    assert (bot.states(card), "Resume prod (1)" in buttons(card)) == ({"prod-a": "failed"}, True)


def test_a_cancelled_plan_is_not_blamed_for_a_later_plans_step(bot):
    addon = two_steps(bot, "prod-a")
    bot.say("freeze prod 1d lunch")
    card = approve(bot)
    bot.press(card, "Cancel")
    a_while(bot)
    bot.say("unfreeze prod")

    bot.say(f"upgrade prod vpc-cni {CNI[1]}")
    addon.outcomes = ["fail-degraded"]
    approve(bot)
    a_while(bot)

    assert (bot.states(card), bot.states()) == ({"prod-a": "stopped"}, {"prod-a": "failed"})
