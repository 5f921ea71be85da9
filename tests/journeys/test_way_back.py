"""A rollback waits for nothing, and `on_failure: rollback` needs nobody."""

import pytest

from bot.domain.rollout.reasons import Code
from tests.support.bot import ADMIN, ANA, BEN, CNI, DAY, DNS, DNS_NEXT, EVE, POLL, buttons, text_of
from tests.support.rollouts import a_while, degrade, started
from tests.support.trouble import ALARM, WEB, calls, on_hold, roll_out, start, two_teams

BY_ITSELF = {"on_failure": "rollback"}


def test_a_vote_for_a_rollback_outlasts_changes_of_health_and_settings(bot):
    [addon] = start(bot, "prod-a", prod={"approvals": 2})
    bot.press(bot.card, "Approve", BEN)
    roll_out(bot, "prod")
    degrade(addon)
    bot.tick(POLL)
    bot.press(calls(bot)[0], "Roll back")
    bot.press(bot.card, "Approve rollback", ANA)

    degrade(addon, "InsufficientNumberOfReplicas")
    bot.tick(POLL)
    addon.role = "arn:aws:iam::000000000000:role/AmazonEKSNew"
    bot.tick(POLL)
    bot.press(bot.card, "Approve rollback", BEN)

    assert bot.updates[-1] == ("prod-a", DNS)
    assert bot.eks.updates[-1].body["serviceAccountRoleArn"] == addon.role


def test_a_rollback_starts_while_another_teams_step_hangs_in_the_only_slot(bot):
    [hanging, _] = start(bot, "prod-a web/prod-w", two_teams(), prod={})
    roll_out(bot, "prod", bot.cards(WEB)[-1], EVE)
    hanging.outcomes = ["slow"]
    roll_out(bot, "prod", minutes=3)

    bot.say("rollback prod-w coredns", EVE, WEB)
    bot.press(bot.cards(WEB)[-1], "Approve rollback", EVE)

    assert bot.updates == [("prod-w", DNS_NEXT), ("prod-a", DNS_NEXT), ("prod-w", DNS)]


def test_an_admin_can_cancel_any_plan_and_approve_none(bot):
    start(bot, "prod-a prod-b", prod={})
    assert "not an approver" in bot.press(bot.card, "Approve", ADMIN)
    bot.press(bot.card, "Approve")

    assert "not an approver" in bot.press(bot.card, "Cancel", EVE)
    assert bot.press(bot.card, "Cancel", ADMIN).startswith("Cancelled")
    a_while(bot)
    assert started(bot) == ["prod-a"]


def test_a_rollback_needs_no_poll(bot):
    start(bot, "prod-a prod-b prod-c", prod={})
    bot.eks.fail("ListClusters", "500", times=None)
    for _ in range(4):
        bot.tick(POLL)
    roll_out(bot, "prod", minutes=3)

    assert "A card is on its way" in bot.say("rollback prod coredns")
    roll_out(bot, "rollback", minutes=30)

    assert bot.updates == [("prod-a", DNS_NEXT), ("prod-a", DNS)]


def test_a_rollback_takes_the_unhealthy_first_and_has_no_canary(bot):
    addons = start(bot, "prod-a prod-b prod-c", prod={"max_parallel": 2})
    card = bot.card
    roll_out(bot, "prod", minutes=21)
    degrade(addons[2])
    bot.tick(POLL)
    bot.forget_updates()

    bot.press(card, "Roll back")
    bot.press(bot.card, "Approve rollback")

    assert started(bot) == ["prod-c", "prod-a"]


def test_a_rollback_that_fails_stops_and_calls_and_holds_nothing_against_the_old_version(bot):
    [addon, _] = start(bot, "prod-a prod-b", prod={})
    roll_out(bot, "prod", minutes=18)
    bot.forget_updates()
    addon.outcomes = ["fail"]

    bot.press(bot.card, "Roll back")
    roll_out(bot, "rollback", minutes=18)

    [reply] = [reply for reply in bot.card.replies if f"<@{ANA}>" in text_of(reply)]
    assert (reply.broadcast, "failed on prod-a" in text_of(reply)) == (True, True)
    assert (started(bot), on_hold(bot, DNS)) == (["prod-a"], [])


def test_going_back_by_hand_is_a_rollback_and_the_next_card_shows_the_hold(bot):
    [addon] = start(bot, "prod-a", prod={})
    card = bot.card
    roll_out(bot, "prod")

    addon.version = DNS
    bot.tick(POLL)
    bot.say("upgrade prod coredns")

    assert (on_hold(bot), bot.states(card)) == (
        [("prod-a", "went_back")],
        {"prod-a": "rolled_back"},
    )
    assert ["rolled back" in text_of(call) for call in calls(bot)] == [True]
    assert "on hold" in text_of(bot.card)
    assert "Recommended" not in text_of(bot.card)


def test_following_a_rollback_cards_commands_calls_nobody(bot):
    [addon] = start(bot, "prod-a", prod={})
    roll_out(bot, "prod")
    bot.press(bot.card, "Roll back")

    addon.version = DNS
    bot.tick(POLL)

    assert on_hold(bot) == [("prod-a", "rollback_asked"), ("prod-a", "went_back")]
    assert (calls(bot), bot.notes()) == ([], [])


@pytest.mark.parametrize("minutes", [3, 6], ids=["in its bake", "after it"])
def test_a_version_that_comes_and_goes_between_two_polls_goes_no_further(bot, minutes):
    [addon, *_] = start(bot, "prod-a prod-b", prod={"bake": "2m"})
    roll_out(bot, "prod", minutes=0)
    bot.say("freeze prod 10m so that the next one waits")
    bot.minutes(minutes)

    addon.version = DNS
    bot.minutes(15)

    assert (on_hold(bot), started(bot)) == ([("prod-a", "went_back")], ["prod-a"])


def test_the_cluster_that_fails_goes_back_by_itself_and_the_others_are_offered(bot):
    addons = start(bot, "prod-a prod-b prod-c", prod={**BY_ITSELF, "approvals": 2})
    approve = buttons(bot.card)["Approve prod (3)"]
    assert all(DNS in text for text in (text_of(bot.card), approve["confirm"]["text"]["text"]))
    addons[1].outcomes = ["fail-degraded"]
    bot.press(bot.card, approve, BEN)

    roll_out(bot, "prod", minutes=30)

    assert bot.updates == [("prod-a", DNS_NEXT), ("prod-b", DNS_NEXT), ("prod-b", DNS)]
    assert (bot.states(), bot.offers()) == ({"prod-b": "healthy"}, {"prod": ["prod-a"]})
    assert len(calls(bot)) == 1


def test_it_goes_back_by_the_steps_that_it_came(bot):
    start(bot, "prod-a", prod=BY_ITSELF)
    bot.eks.clusters[0].addons["vpc-cni"].outcomes = ["succeed", "fail-degraded"]
    bot.release("vpc-cni", *CNI[1:])

    roll_out(bot, "prod", minutes=45)

    assert [version for _, version in bot.updates] == [CNI[1], CNI[2], CNI[1], CNI[0]]


def test_it_goes_back_while_the_alarm_that_failed_it_is_firing(bot):
    [addon] = start(bot, "prod-a", prod={**BY_ITSELF, "alarms": [ALARM]})
    roll_out(bot, "prod", minutes=3)

    bot.set_alarm(ALARM, "ALARM")
    bot.minutes(12)

    assert (addon.version, bot.states()) == (DNS, {"prod-a": "healthy"})


def test_only_one_cluster_of_a_plan_goes_back_by_itself(bot):
    addons = start(bot, "prod-a prod-b prod-c", prod={**BY_ITSELF, "max_parallel": 2})
    for addon in addons[1:]:
        addon.outcomes = ["fail-degraded"]

    roll_out(bot, "prod", minutes=30)

    assert [name for name, version in bot.updates if version == DNS] == ["prod-b"]
    assert bot.offers() == {"prod": ["prod-a", "prod-c"]}


def blocked(bot, addon):
    bot.say(f"block coredns {DNS} it drops queries")


def cancelled(bot, addon):
    bot.press(bot.card, "Cancel")


def after_the_bake(bot, addon):
    bot.minutes(9)


def turned_off(bot, addon):
    del bot.settings["environments"]["prod"]["on_failure"]
    bot.configure(**bot.settings)


@pytest.mark.parametrize("first", [blocked, cancelled, after_the_bake, turned_off])
def test_otherwise_it_only_calls_people(bot, first):
    [addon] = start(bot, "prod-a", prod=BY_ITSELF)
    roll_out(bot, "prod", minutes=3)
    first(bot, addon)

    degrade(addon)
    a_while(bot, 2)

    assert (bot.updates, len(calls(bot))) == ([("prod-a", DNS_NEXT)], 1)


def test_a_deploy_does_not_add_it_to_a_plan_that_was_approved_without(bot):
    [addon] = start(bot, "prod-a", prod={})
    roll_out(bot, "prod", minutes=3)
    bot.settings["environments"]["prod"] |= BY_ITSELF
    bot.configure(**bot.settings)

    degrade(addon)
    bot.tick(DAY)

    assert (bot.updates, bot.reasons("prod-a")) == (
        [("prod-a", DNS_NEXT)],
        [Code.UNHEALTHY_AFTER_UPDATE],
    )
