"""A rollout is under way or halted, and then a cluster or a setting is changed."""

import pytest

from bot.app.explain import refusal
from bot.domain.rollout.progress import Button, PlanState
from bot.domain.rollout.reasons import Code, Reason
from tests.support.bot import CNI, DNS, DNS_LATER, DNS_NEXT, POLL, buttons, environment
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

TWO = THREE[:2]


def test_a_canary_that_turns_ill_between_polls_holds_the_next_cluster_until_it_heals(bot):
    canary = offer(bot, *THREE)
    card = approve(bot)
    bot.minutes(12)
    degrade(canary)

    bot.minutes(9)
    assert (started(bot), bot.reasons("prod-c")) == (list(TWO), [Code.UNHEALTHY_ELSEWHERE])
    assert bot.states(card)["prod-a"] == "unhealthy"

    heal(canary)
    bot.tick(POLL)
    bot.minutes(3)
    assert started(bot) == list(THREE)


@pytest.mark.parametrize("minutes", [3, 12], ids=["in its bake", "after its bake"])
def test_a_canary_that_is_put_back_by_hand_halts_the_rest_until_resume(bot, minutes):
    canary = offer(bot, *TWO)
    card = approve(bot)
    bot.say("freeze prod to look at the canary")
    bot.minutes(minutes)
    canary.version = DNS
    bot.tick(POLL)
    bot.say("unfreeze")
    bot.minutes(9)
    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.PUT_BACK])
    assert card.replies[-1].broadcast

    bot.press(card, "Resume")

    assert started(bot) == list(TWO)


def test_a_canary_that_is_put_back_between_polls_holds_the_next_cluster(bot):
    canary = offer(bot, *THREE)
    card = approve(bot)
    bot.minutes(12)
    canary.version = DNS

    bot.minutes(9)

    assert (started(bot), bot.view(card).plans[0].state) == (list(TWO), PlanState.HALTED)


def test_a_canary_that_is_put_back_between_two_steps_halts_the_rest_at_once(bot):
    canary = bot.cluster("prod-a").addons["vpc-cni"]
    bot.cluster("prod-b")
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", CNI[1], CNI[2])
    card = approve(bot)
    bot.say("freeze prod to look at the canary")
    bot.minutes(12)

    canary.version = CNI[0]
    bot.say("unfreeze")

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.PUT_BACK])
    assert card.replies[-1].broadcast


def test_a_request_that_was_lost_is_not_sent_again_once_the_canary_is_put_back(bot):
    canary = offer(bot, *TWO)
    card = approve(bot)
    bot.eks.fail("UpdateAddon", "500", times=None)
    bot.minutes(12)
    assert bot.states(card)["prod-b"] == "sending"

    bot.eks.heal()
    canary.version = DNS
    bot.tick(POLL)

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.PUT_BACK])


def test_a_canary_that_is_created_again_on_the_old_version_halts_the_rest_at_once(bot):
    offer(bot, *TWO)
    card = approve(bot)
    bot.minutes(3)

    bot.eks.clusters[0].install("coredns", DNS)
    bot.minutes(3)

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.PUT_BACK])


@pytest.mark.parametrize("after_resume", [True, False])
def test_a_version_that_is_taken_off_by_hand_is_sent_again_only_by_a_later_resume(
    bot, after_resume
):
    canary, card = fail_first(bot, *TWO)
    if after_resume:
        bot.press(card, "Resume")
    canary.version = DNS
    heal(canary)
    bot.tick(POLL)
    assert (started(bot), bot.view(card).plans[0].state) == (["prod-a"], PlanState.HALTED)

    bot.press(card, "Resume")

    assert started(bot) == ["prod-a", "prod-b" if after_resume else "prod-a"]


def test_a_canary_that_is_put_back_and_forward_again_lifts_no_halt_and_proves_nothing(bot):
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


def test_a_failed_rollback_whose_approval_is_void_for_that_cluster_still_waits_for_resume(bot):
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

    bot.press(rollback, "Resume")
    assert started(bot) == list(TWO)


def test_resume_names_an_ill_cluster_that_still_holds_the_rest_although_its_run_is_over(bot):
    canary, card = fail_first(bot, *TWO)
    canary.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)
    assert "prod-a" in buttons(card)["Resume"]["confirm"]["text"]["text"]

    bot.press(card, "Resume")

    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.UNHEALTHY_ELSEWHERE])


@pytest.mark.parametrize("polled", [True, False], ids=["seen by a poll", "not yet seen"])
def test_resume_starts_no_other_cluster_on_the_word_of_a_retry_that_is_void(bot, polled):
    canary = offer(bot, *TWO)
    canary.outcomes = ["fail"]
    card = approve(bot)
    bot.minutes(3)
    canary.configuration = '{"replicaCount": 3}'

    if polled:
        bot.tick(POLL)
    else:
        bot.press(card, "Resume")
    bot.minutes(9)

    assert (started(bot), bot.view(card).plans[0].state) == (["prod-a"], PlanState.HALTED)
    assert bot.reasons("prod-a", card)[0] is Code.CONFIGURATION_CHANGED
    assert "prod-a" not in buttons(card)["Resume"]["confirm"]["text"]["text"]
    bot.press(card, "Resume")
    assert started(bot) == list(TWO)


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

    assert not {Button.RESUME, Button.CANCEL} & set(bot.view(card).plans[0].buttons)
    assert (in_status(bot).get("prod-a") == "unhealthy") is (overtaken_by == "a withdrawal")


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

    assert bot.states(card)["prod-a"] == "unseen"


def test_a_failure_on_an_alarm_turns_green_once_a_retry_has_baked(bot):
    bot.set_alarm("errors", "OK")
    offer(bot, alarms=["errors"])
    card = approve(bot)
    for state in ("OK", "ALARM", "OK"):
        bot.set_alarm("errors", state)
        bot.minutes(3)

    bot.press(card, "Resume")
    bot.minutes(9)

    assert bot.states(card) == {"prod-a": "healthy"}


def test_a_press_on_a_renamed_environments_button_names_the_cause(bot):
    offer(bot)
    bot.configure(**bot.settings | {"environments": {"live": environment("prod")}})

    told = bot.press(bot.card, "Approve")

    assert (told, bot.updates) == (refusal(Reason(Code.ENVIRONMENT_REMOVED, place="prod")), [])


@pytest.mark.parametrize("resumed_first", [False, True])
def test_a_failed_canary_that_is_void_and_then_put_back_halts_the_rest_again(bot, resumed_first):
    canary, card = fail_first(bot, *THREE)
    if resumed_first:
        bot.press(card, "Resume")
    canary.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)
    bot.press(card, "Resume")

    canary.version = DNS
    heal(canary)
    bot.tick(POLL)
    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.PUT_BACK])

    bot.press(card, "Resume")
    assert started(bot) == list(TWO)


def test_a_cluster_that_is_the_worse_for_taking_the_version_by_hand_holds_the_rest(bot):
    first = offer(bot, *TWO)
    bot.say("freeze prod 10m for the sale")
    approve(bot)

    first.version = DNS_NEXT
    degrade(first)
    bot.tick(POLL)
    a_while(bot)
    assert (started(bot), bot.reasons("prod-b")) == ([], [Code.UNHEALTHY_ELSEWHERE])

    heal(first)
    a_while(bot, 2)
    assert started(bot) == ["prod-b"]
