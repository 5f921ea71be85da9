"""A rollout is under way or halted, and then a cluster is changed, or a rollback is asked for."""

import pytest

from bot.app.explain import refusal
from bot.domain.news.cards import EntryStatus
from bot.domain.rollout.progress import Button, PlanState
from bot.domain.rollout.reasons import Code, Reason
from tests.support.bot import BEN, DNS, DNS_LATER, DNS_NEXT, POLL, buttons, environment
from tests.support.rollouts import THREE, approve, degrade, fail_first, heal, in_status, offer

TWO = THREE[:2]


def started(bot):
    return [name for name, _ in bot.updates]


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


@pytest.fixture
def soaked_in_dev(bot):
    """Returns the card, on which prod can be approved and would start at once."""
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="10m")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve dev")
    bot.minutes(9)
    bot.tick(POLL)
    bot.forget_updates()
    return bot.card


@pytest.mark.parametrize("redrafted", [True, False])
def test_an_approval_given_while_a_rollback_is_asked_for_starts_nothing_until_resume(
    bot, soaked_in_dev, redrafted
):
    bot.press(soaked_in_dev, "Roll back")
    if redrafted:
        bot.settings["environments"]["prod"]["bake"] = "6m"
        bot.configure(**bot.settings)
        bot.tick(POLL)

    bot.press(soaked_in_dev, "Approve prod", BEN)
    assert (bot.updates, bot.reasons("prod-a", soaked_in_dev)) == ([], [Code.PAUSED])

    bot.press(soaked_in_dev, "Resume")
    assert started(bot) == ["prod-a"]


def test_an_offer_is_paused_at_the_press_and_not_by_the_next_pass(bot, soaked_in_dev):
    for label in ("Roll back", "Approve prod (1)"):
        bot.request(bot.press_request(soaked_in_dev, buttons(soaked_in_dev)[label], BEN))
    bot.deployment.drain()

    assert (bot.updates, bot.reasons("prod-a", soaked_in_dev)) == ([], [Code.PAUSED])


def test_an_offer_is_no_longer_paused_once_the_rollback_is_skipped(bot, soaked_in_dev):
    bot.press(soaked_in_dev, "Roll back")
    bot.press(bot.card, "Skip")

    bot.press(soaked_in_dev, "Approve prod")

    assert started(bot) == ["prod-a"]


def test_a_rollback_that_was_left_lapses_when_the_cluster_moves_up(bot):
    offer(bot)
    bot.press(approve(bot), "Roll back")
    left = bot.card
    bot.minutes(9)
    bot.release("coredns", DNS_LATER)
    later = approve(bot)
    bot.minutes(9)

    assert [entry.standing for entry in bot.view(left).card.entries] == [EntryStatus.LAPSED]
    assert DNS_LATER in left.replies[-1].text
    bot.press(later, "Roll back")
    assert bot.paths() == {"prod-a": (DNS_LATER, DNS_NEXT)}


def test_a_press_on_a_renamed_environments_button_names_the_cause(bot):
    offer(bot)
    bot.configure(**bot.settings | {"environments": {"live": environment("prod")}})

    told = bot.press(bot.card, "Approve")

    assert (told, bot.updates) == (refusal(Reason(Code.ENVIRONMENT_REMOVED, place="prod")), [])
