"""Where trouble begins and ends: relapses, rebuilt clusters, and what happens much later."""

from unittest.mock import patch

import pytest

from bot.app.advance import upgrader
from bot.app.announce import notifier
from tests.support.bot import (
    ADMIN,
    CHANNEL,
    CNI,
    DAY,
    DNS,
    DNS_LATER,
    DNS_NEXT,
    EVE,
    HOUR,
    POLL,
    buttons,
    text_of,
)
from tests.support.pull_requests import REPOSITORY
from tests.support.rollouts import degrade, heal, started
from tests.support.trouble import ALARM, WEB, calls, on_hold, roll_out, start, two_teams

REGIONS = ("us-east-1", "eu-west-1")
REPLICAS = "InsufficientNumberOfReplicas"


def polls(bot, count=1):
    for _ in range(count):
        bot.tick(POLL)


def cluster(bot, name):
    return next(each for each in bot.eks.clusters if each.name == name)


def rebuild(bot, name, version):
    bot.eks.delete_cluster(cluster(bot, name))
    return bot.cluster(name, {"team": "platform"}, addons={"coredns": version}).addons["coredns"]


def an_alarm_comes_and_goes(bot):
    bot.set_alarm(ALARM, "ALARM")
    polls(bot)
    bot.set_alarm(ALARM, "OK")
    polls(bot)


@pytest.mark.parametrize("first", ["alarm", "ill health"])
def test_a_cluster_that_was_shown_healed_and_breaks_again_is_new_trouble(bot, first):
    names = "dev-a prod-a web/prod-w@eu-west-1"
    [dev, *_] = start(bot, names, two_teams(), REGIONS, dev={"alarms": [ALARM]}, prod={})
    roll_out(bot, "dev")
    bot.set_alarm(ALARM, "ALARM") if first == "alarm" else degrade(dev)
    polls(bot)
    bot.set_alarm(ALARM, "OK")
    heal(dev)
    polls(bot, 2)
    bot.say("freeze prod 6h so that it waits", ADMIN)
    assert "since healed" in text_of(bot.card)
    bot.press(bot.card, "Approve prod")
    bot.press(bot.cards(WEB)[-1], "Approve prod", EVE)
    bot.tick(4 * HOUR)

    degrade(dev, "ConfigurationConflict")
    polls(bot, 2)
    bot.tick(2 * HOUR)
    bot.minutes(21)

    assert ("prod-a" in started(bot), len(calls(bot))) == (False, 2)


def test_a_cluster_that_passes_its_check_after_the_watch_is_watched_again(bot):
    [addon, _] = start(bot, "prod-a prod-b", prod={})
    roll_out(bot, "prod", minutes=3)
    degrade(addon)
    bot.minutes(3)
    bot.tick(2 * DAY)
    heal(addon)
    polls(bot)
    bot.press(bot.card, "Resume")
    bot.minutes(21)
    polls(bot)
    assert started(bot) == ["prod-a", "prod-b"]

    degrade(addon)
    polls(bot, 2)

    assert len(calls(bot)) == 2


def test_an_open_pull_request_for_the_next_version_does_not_end_the_watch(bot):
    pin = f'a = "{DNS_NEXT}" # eksbot: dev coredns\n'
    bot.github.add_repository(REPOSITORY, {"a.tf": pin.encode()})
    by_pull = {"apply": "pull-request", "repository": REPOSITORY, "alarms": [ALARM]}
    [dev, _] = start(bot, "dev-a prod-a", dev=by_pull, prod={})
    card, dev.version = bot.card, DNS_NEXT
    polls(bot)
    bot.say("freeze prod 6h so that it waits")
    bot.press(card, "Approve prod")
    bot.release("coredns", DNS_LATER)
    roll_out(bot, "dev")

    bot.set_alarm(ALARM, "ALARM")
    polls(bot, 3)
    bot.tick(6 * HOUR)
    bot.minutes(12)

    assert (on_hold(bot), len(calls(bot)), started(bot)) == ([("dev-a", "alarm")], 1, [])


@pytest.mark.parametrize("whose", ["another team's", "its own"])
def test_an_approval_does_not_make_trouble_of_what_broke_long_after_the_watch(bot, whose):
    policies = {"dev": {}, "prod": {"after": "dev", "soak": "1h"}}
    [own, _, other] = start(bot, "dev-a prod-a web/dev-w", two_teams(), **policies)
    roll_out(bot, "dev")
    roll_out(bot, "dev", bot.cards(WEB)[-1], EVE)
    polls(bot, 2)
    bot.tick(20 * DAY)
    degrade(own if whose == "its own" else other)
    polls(bot, 2)
    bot.tick(5 * DAY)
    assert on_hold(bot) == []

    roll_out(bot, "prod")
    polls(bot)

    assert (on_hold(bot), calls(bot), calls(bot, WEB)) == ([], [], [])


def test_a_cluster_that_is_built_again_on_the_default_version_was_not_rolled_back(bot):
    start(bot, "dev-a prod-a", dev={}, prod={})
    roll_out(bot, "dev")
    bot.tick(3 * DAY)
    bot.say("freeze prod 6h so that it waits")
    bot.press(bot.card, "Approve prod")

    rebuild(bot, "dev-a", DNS)
    polls(bot, 2)

    assert (on_hold(bot), calls(bot)) == ([], [])


@pytest.mark.parametrize("day", ["built again, with no nodes yet", "being deleted"])
def test_a_cluster_without_nodes_stops_no_other_team(bot, day):
    [addon, _] = start(bot, "dev-a web/prod-w", two_teams(), dev={}, prod={})
    bot.say("freeze prod 6h so that it waits", ADMIN)
    bot.press(bot.cards(WEB)[-1], "Approve prod", EVE)
    if day == "being deleted":
        roll_out(bot, "dev")
        polls(bot, 4)
        cluster(bot, "dev-a").status = "DELETING"
    else:
        addon = rebuild(bot, "dev-a", DNS_NEXT)

    degrade(addon, REPLICAS)
    polls(bot, 2)

    assert (on_hold(bot), calls(bot, WEB)) == ([], [])


def test_an_add_on_that_is_created_again_to_mend_it_keeps_its_way_back(bot):
    [addon] = start(bot, "prod-a", prod={})
    roll_out(bot, "prod")
    polls(bot)
    degrade(addon)
    polls(bot)

    degrade(cluster(bot, "prod-a").install("coredns", DNS_NEXT))
    polls(bot, 2)

    assert f"Roll back to {DNS}" in buttons(calls(bot)[0]), text_of(calls(bot)[0])


@pytest.mark.parametrize("earlier", ["a rollback", "an alarm"])
def test_a_later_way_back_by_hand_is_no_answer_to_old_trouble(bot, earlier):
    [addon] = start(bot, "prod-a", prod={"alarms": [ALARM]})
    card = bot.card
    roll_out(bot, "prod")
    polls(bot)
    if earlier == "an alarm":
        an_alarm_comes_and_goes(bot)
    else:
        bot.press(card, "Roll back")
        roll_out(bot, "rollback")
        polls(bot)
        bot.say("upgrade prod coredns")
        roll_out(bot, "prod")
    bot.tick(30 * DAY)
    before = len(calls(bot))

    addon.version = DNS
    polls(bot, 2)

    assert on_hold(bot)[-1] == ("prod-a", "went_back")
    assert len(calls(bot)) == before + 1


def test_ill_health_that_healed_on_the_new_version_excuses_nothing_later(bot):
    [addon] = start(bot, "prod-a", prod={"apply": "off"})
    degrade(addon, REPLICAS)
    polls(bot)
    heal(addon)
    addon.version = DNS_NEXT
    polls(bot, 8)

    degrade(addon, REPLICAS)
    polls(bot, 8)

    assert (on_hold(bot), len(calls(bot))) == ([("prod-a", "unhealthy")], 1)


def test_an_alarm_a_month_after_the_healing_is_not_put_down_to_the_upgrade(bot):
    start(bot, "prod-a", prod={"alarms": [ALARM]})
    roll_out(bot, "prod")
    an_alarm_comes_and_goes(bot)
    bot.tick(30 * DAY)
    polls(bot)

    bot.set_alarm(ALARM, "ALARM")
    polls(bot)

    assert "min after CoreDNS" not in bot.say("status")


def test_a_calls_button_leaves_a_cluster_that_healed_long_ago(bot):
    [prod, dev] = start(bot, "prod-a dev-a", dev={}, prod={})
    card = bot.card
    roll_out(bot, "prod")
    degrade(prod)
    polls(bot)
    heal(prod)
    bot.tick(10 * DAY)
    roll_out(bot, "dev", card)
    degrade(dev)
    polls(bot)

    bot.press(calls(bot)[-1], "Roll back")

    assert bot.offers() == {"dev": ["dev-a"]}


def test_one_alarm_is_one_call_when_the_poll_comes_after_the_notifier(bot):
    start(bot, "prod-a prod-b prod-c", prod={"alarms": [ALARM]})
    roll_out(bot, "prod", minutes=12)
    bot.set_alarm(ALARM, "ALARM")
    with late_poll():
        bot.minutes(3)
    polls(bot)

    assert on_hold(bot) == [("prod-b", "failed"), ("prod-a", "alarm")]
    assert len(calls(bot)) == 1


def late_poll():
    """The sandbox runs the read that a failure asks for before the notifier. Lambda need not."""
    return patch.object(upgrader, "ReadScope", lambda *_: upgrader.Announce())


def test_a_team_without_approvers_gets_no_button_that_nobody_can_press(bot):
    addon = bot.cluster("prod-a").addons["coredns"]
    bot.start(teams={"platform": {"channel": CHANNEL, "digest": "off"}}, admins=[])
    bot.release("coredns", DNS_NEXT)
    addon.version = DNS_NEXT
    polls(bot)
    degrade(addon)
    polls(bot)

    [call] = calls(bot)
    assert f"The way back is `{DNS}`" in text_of(call)
    assert list(buttons(call)) == ["What happened"]


def test_a_rollback_does_not_wait_for_the_update_of_another_add_on(bot):
    [addon] = start(bot, "prod-a", prod={})
    roll_out(bot, "prod")
    bot.release("vpc-cni", CNI[1])
    bot.eks.update_seconds = 5 * HOUR
    roll_out(bot, "prod", minutes=3)
    degrade(addon)
    polls(bot)
    bot.press(calls(bot)[0], "Roll back")
    roll_out(bot, "rollback")

    assert bot.updates[-2:] == [("prod-a", CNI[1]), ("prod-a", DNS)]


def test_an_add_on_that_flaps_all_night_is_one_call(bot):
    [addon] = start(bot, "prod-a", prod={})
    roll_out(bot, "prod")

    for _ in range(8):
        degrade(addon)
        polls(bot, 2)
        heal(addon)
        polls(bot, 2)

    assert (len(on_hold(bot)), len(calls(bot))) == (8, 1)


def test_a_plan_that_is_ended_a_moment_after_the_call_is_added_to_it(bot):
    [addon, _] = start(bot, "dev-a prod-a", dev={}, prod={})
    roll_out(bot, "dev")
    bot.say("freeze prod 6h so that it waits")
    bot.press(bot.card, "Approve prod")
    degrade(addon)

    with patch.object(notifier, "end_plans_on_hold", return_value=False):
        bot.deployment.fire("poller")
        bot.deployment.drain()
    assert "Stopped" not in text_of(calls(bot)[0])
    bot.minutes(3)

    [call] = calls(bot)
    assert "Stopped: prod-a" in text_of(call)


def test_ill_health_that_two_polls_see_come_and_go_fails_a_bake_that_nobody_looked_at(bot):
    [addon, _] = start(bot, "prod-a prod-b", prod={"bake": "1h"})
    roll_out(bot, "prod", minutes=6)

    for change in (degrade, heal):
        change(addon)
        bot.clock.advance(POLL)
        bot.deployment.fire("poller")
        bot.deployment.drain()
    bot.minutes(90)

    assert (on_hold(bot), started(bot)) == ([("prod-a", "failed")], ["prod-a"])
