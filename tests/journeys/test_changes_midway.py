"""A rollout is under way or has failed, and then a cluster or a setting is changed."""

import pytest

from bot.app.wording.reasons import refusal
from bot.domain.rollout.progress import Button
from bot.domain.rollout.reasons import Code, Reason
from tests.support.bot import CNI, DNS, DNS_LATER, DNS_NEXT, POLL, buttons, environment, text_of
from tests.support.rollouts import (
    THREE,
    a_while,
    approve,
    degrade,
    fail_first,
    heal,
    in_status,
    offer,
    started,
)
from tests.support.trouble import calls, on_hold

TWO = THREE[:2]
PUT_BACK = [("prod-a", "went_back")]


def resume_buttons(card):
    return [label for label in buttons(card) if label.startswith("Resume")]


def test_a_canary_that_turns_ill_between_polls_ends_the_plan_even_if_it_heals(bot):
    canary = offer(bot, *THREE)
    card = approve(bot)
    bot.minutes(12)
    degrade(canary)

    bot.minutes(9)
    assert (started(bot), bot.reasons("prod-c")) == (list(TWO), [Code.ON_HOLD])
    assert bot.states(card)["prod-a"] == "unhealthy"

    heal(canary)
    a_while(bot, 2)
    assert (started(bot), len(calls(bot))) == (list(TWO), 1)

    bot.press(card, "Resume")
    bot.minutes(9)
    assert started(bot) == list(THREE)


@pytest.mark.parametrize("minutes", [3, 12], ids=["in its bake", "after its bake"])
def test_a_canary_that_is_put_back_by_hand_ends_the_plan_and_goes_again_on_resume(bot, minutes):
    canary = offer(bot, *TWO)
    card = approve(bot)
    bot.say("freeze prod to look at the canary")
    bot.minutes(minutes)
    canary.version = DNS
    bot.tick(POLL)
    bot.say("unfreeze")
    bot.minutes(9)
    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.ON_HOLD])
    assert (on_hold(bot), len(calls(bot))) == (PUT_BACK, 1)

    bot.press(card, "Resume prod (2)")
    bot.minutes(21)

    assert started(bot) == ["prod-a", *TWO]


def test_a_canary_that_is_put_back_between_polls_ends_the_plan(bot):
    canary = offer(bot, *THREE)
    card = approve(bot)
    bot.minutes(12)
    canary.version = DNS

    bot.minutes(9)

    assert (started(bot), bot.reasons("prod-c", card)) == (list(TWO), [Code.ON_HOLD])
    assert on_hold(bot) == PUT_BACK


def test_a_canary_that_is_put_back_between_two_steps_ends_the_plan_at_once(bot):
    canary = bot.cluster("prod-a").addons["vpc-cni"]
    bot.cluster("prod-b")
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", CNI[1], CNI[2])
    card = approve(bot)
    bot.say("freeze prod to look at the canary")
    bot.minutes(12)

    canary.version = CNI[0]
    bot.say("unfreeze")

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.ON_HOLD])
    assert (on_hold(bot, CNI[1], "vpc-cni"), len(calls(bot))) == (PUT_BACK, 1)


def test_a_request_that_was_lost_is_not_sent_again_once_the_canary_is_put_back(bot):
    canary = offer(bot, *TWO)
    card = approve(bot)
    bot.eks.fail("UpdateAddon", "500", times=None)
    bot.minutes(12)
    assert bot.states(card)["prod-b"] == "sending"

    bot.eks.heal()
    canary.version = DNS
    bot.tick(POLL)

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.ON_HOLD])
    assert ["prod-b" in text_of(call) for call in calls(bot)] == [True]


def test_a_canary_that_is_created_again_on_the_old_version_ends_the_plan_at_once(bot):
    offer(bot, *TWO)
    card = approve(bot)
    bot.minutes(3)

    bot.eks.clusters[0].install("coredns", DNS)
    bot.minutes(3)

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.ON_HOLD])


@pytest.mark.parametrize("after_resume", [True, False])
def test_a_version_that_is_taken_off_by_hand_goes_elsewhere_only_by_a_later_resume(
    bot, after_resume
):
    canary, card = fail_first(bot, *TWO)
    if after_resume:
        bot.press(card, "Resume")
    canary.version = DNS
    heal(canary)
    a_while(bot, 2)
    assert (started(bot), on_hold(bot)) == (["prod-a"], [("prod-a", "failed"), *PUT_BACK])

    bot.press(card, "Resume prod (1)")

    assert started(bot) == list(TWO)


def test_a_canary_that_is_put_back_and_forward_again_proves_nothing(bot):
    canary = offer(bot, *THREE, max_parallel=2)
    card = approve(bot)
    bot.say("freeze prod to look at the canary")
    bot.minutes(12)
    for canary.version in (DNS, DNS_NEXT):
        bot.tick(POLL)
        bot.minutes(3)
    bot.say("unfreeze")
    assert started(bot) == ["prod-a"]

    bot.press(card, "Resume")

    assert (started(bot), bot.reasons("prod-c", card)) == (list(TWO), [Code.CANARY_FIRST])


def test_a_rollback_that_failed_goes_on_only_with_a_new_approval(bot):
    first = offer(bot, *TWO)
    upgrade = approve(bot)
    bot.minutes(21)
    bot.press(upgrade, "Roll back")
    first.outcomes = ["fail"]
    bot.forget_updates()
    rollback = approve(bot)
    bot.minutes(6)

    first.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)
    bot.minutes(3)
    assert started(bot) == ["prod-a"]

    bot.press(rollback, "Approve rollback of prod (2)")
    bot.minutes(21)
    assert started(bot) == ["prod-a", *TWO]


def test_resume_names_the_cluster_in_trouble_and_waits_for_it_though_its_settings_changed(bot):
    canary, card = fail_first(bot, *TWO)
    canary.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)
    assert "prod-a" in buttons(card)["Resume prod (2)"]["confirm"]["text"]["text"]

    bot.press(card, "Resume")
    a_while(bot)

    assert started(bot) == ["prod-a"]
    assert Code.TROUBLED_FIRST in bot.reasons("prod-b", card)


def test_resume_starts_no_other_cluster_on_the_word_of_a_retry_that_is_void(bot):
    canary = offer(bot, *TWO)
    canary.outcomes = ["fail"]
    card = approve(bot)
    bot.minutes(3)
    canary.configuration = '{"replicaCount": 3}'

    bot.press(card, "Resume")
    a_while(bot)

    assert (started(bot), bot.offers(card)) == (["prod-a"], {"prod": list(TWO)})
    assert "configuration" in bot.audit("void")[0].detail


def test_a_cluster_whose_settings_were_mended_is_tried_again_first(bot):
    canary = offer(bot, *TWO)
    canary.outcomes = ["fail"]
    card = approve(bot)
    bot.minutes(3)
    canary.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)

    bot.press(card, "Resume")
    bot.minutes(21)

    assert started(bot) == ["prod-a", *TWO]


@pytest.mark.parametrize("overtaken_by", ["a later version", "a withdrawal"])
def test_a_failure_that_can_never_be_tried_again_leaves_no_resume(bot, overtaken_by):
    _, card = fail_first(bot, *TWO)
    if overtaken_by == "a withdrawal":
        bot.eks.withdraw("coredns", DNS_NEXT)
    else:
        bot.release("coredns", DNS_LATER)
        approve(bot)
        bot.minutes(30)

    bot.tick(POLL)

    assert (resume_buttons(card), Button.CANCEL in bot.view(card).plans[0].buttons) == ([], False)
    assert (in_status(bot).get("prod-a") == "in trouble") is (overtaken_by == "a withdrawal")


def test_a_failure_that_nothing_contradicts_costs_no_call_to_eks(bot):
    fail_first(bot, *TWO)
    bot.tick(POLL)
    bot.eks.calls.clear()

    bot.minutes(9)

    assert bot.eks.calls == []


def test_resume_and_then_cancel_do_not_turn_an_alarms_failure_green(bot):
    bot.set_alarm("errors", "OK")
    offer(bot, *TWO, alarms=["errors"])
    card = approve(bot)
    bot.minutes(3)
    bot.set_alarm("errors", "ALARM")
    bot.minutes(3)

    bot.press(card, "Resume")
    bot.press(card, "Cancel")
    bot.tick(POLL)

    assert bot.states(card)["prod-a"] == "failed"


def test_a_failure_on_an_alarm_turns_green_once_a_poll_finds_it_quiet(bot):
    bot.set_alarm("errors", "OK")
    offer(bot, alarms=["errors"])
    card = approve(bot)
    for state in ("OK", "ALARM", "OK"):
        bot.set_alarm("errors", state)
        bot.minutes(3)

    assert bot.states(card) == {"prod-a": "failed"}

    bot.tick(POLL)

    assert (bot.states(card), on_hold(bot)) == ({"prod-a": "healthy"}, [("prod-a", "failed")])


def test_a_press_on_a_renamed_environments_button_names_the_cause(bot):
    offer(bot)
    bot.configure(**bot.settings | {"environments": {"live": environment("prod")}})

    told = bot.press(bot.card, "Approve")

    assert (told, bot.updates) == (refusal(Reason(Code.ENVIRONMENT_REMOVED, place="prod")), [])


def test_a_cluster_in_trouble_that_is_void_and_then_put_back_lets_no_other_go_unasked(bot):
    canary, card = fail_first(bot, *THREE)
    bot.press(card, "Resume")
    canary.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)

    canary.version = DNS
    heal(canary)
    a_while(bot, 2)
    assert (started(bot), bot.offers(card)) == (["prod-a"], {"prod": ["prod-b", "prod-c"]})

    bot.press(card, "Resume")
    assert started(bot) == list(TWO)


def test_a_cluster_that_is_the_worse_for_taking_the_version_by_hand_ends_the_plan(bot):
    first = offer(bot, *TWO)
    bot.say("freeze prod 10m for the sale")
    approve(bot)

    first.version = DNS_NEXT
    degrade(first)
    bot.tick(POLL)
    a_while(bot)
    assert (started(bot), bot.reasons("prod-b")) == ([], [Code.ON_HOLD])

    heal(first)
    a_while(bot, 2)
    assert started(bot) == []

    bot.press(bot.card, "Resume")
    bot.minutes(9)
    assert started(bot) == ["prod-b"]
