"""A poll that cannot read a cluster keeps its old data, which must not pass for news of it."""

from unittest.mock import patch

import pytest

from bot.adapters.eks.client import EksApi
from bot.app.jobs import Announce
from bot.app.ports import Unavailable
from bot.domain.audit import Action
from bot.domain.rollout.reasons import Code
from bot.domain.versions.catalogue import Catalogue
from tests.support.bot import DNS, DNS_NEXT, POLL, text_of
from tests.support.damage import damaged
from tests.support.rollouts import THREE, approve, degrade, fail_first, in_status, offer, started
from tests.support.trouble import ALARM, calls, on_hold, roll_out, start


@pytest.fixture(params=["DescribeCluster", "DescribeAddon"])
def poll_without_prod_a(bot, request):
    """The upgrader's own reads go through, and each poll from now on fails for prod-a."""
    unhindered = bot.deployment.around

    def around(function, run):
        if function != "poller":
            return unhindered(function, run)
        bot.eks.fail(request.param, "throttle", times=None, cluster="prod-a")
        try:
            return unhindered(function, run)
        finally:
            bot.eks.heal()

    def begin():
        bot.deployment.around = around
        return lambda: setattr(bot.deployment, "around", unhindered)

    return begin


def test_a_canary_that_a_poll_cannot_read_is_not_taken_to_be_put_back(bot, poll_without_prod_a):
    offer(bot, *THREE)
    approve(bot)
    poll_without_prod_a()

    for _ in range(4):
        bot.minutes(9)
        bot.tick(60)

    assert bot.updates == [(name, DNS_NEXT) for name in THREE]


def test_a_failure_stays_as_it_was_seen(bot, poll_without_prod_a):
    canary = offer(bot)
    card = approve(bot)
    poll_without_prod_a()
    bot.minutes(3)
    degrade(canary)
    bot.minutes(3)

    bot.tick(POLL)

    [shown] = bot.view(card).clusters
    assert (shown.installed.version, shown.installed.ill) == (DNS_NEXT, True)
    assert in_status(bot) == {"prod-a": "in trouble"}


def test_a_finished_upgrade_is_not_offered_again_or_called_an_outside_change(
    bot, poll_without_prod_a
):
    offer(bot)
    card = approve(bot)
    recover = poll_without_prod_a()
    bot.minutes(9)

    for _ in range(4):
        bot.tick(POLL)
    assert (bot.states(card), bot.offers(card)) == ({"prod-a": "unseen"}, {})

    recover()
    bot.tick(POLL)
    assert (bot.states(card), bot.audit(Action.OUTSIDE_CHANGE)) == ({"prod-a": "healthy"}, [])


def test_both_cards_show_a_rollback_that_no_poll_has_seen(bot, poll_without_prod_a):
    addon, card = fail_first(bot)
    bot.tick(POLL)
    bot.press(card, "Roll back")
    poll_without_prod_a()
    rollback = approve(bot)

    bot.minutes(12)
    bot.tick(POLL)

    assert addon.version == DNS
    assert (bot.states(rollback), bot.states(card)) == (
        {"prod-a": "healthy"},
        {"prod-a": "rolled_back"},
    )
    assert "rolled back" in card.text


def test_an_unread_cluster_keeps_its_path_its_commands_and_its_votes(bot, poll_without_prod_a):
    offer(bot, approvals=2)
    card = bot.card
    bot.press(card, "Approve")
    before = bot.view(card).entries, bot.commands(card)
    poll_without_prod_a()

    for _ in range(4):
        bot.tick(POLL)

    assert (bot.view(card).entries, bot.commands(card)) == before
    assert bot.paths(card) == {"prod-a": (DNS, DNS_NEXT)}
    assert [len(each.plan.votes) for each in bot.view(card).plans] == [1]


def test_votes_outlast_a_stored_catalogue_that_cannot_be_read(bot):
    offer(bot, approvals=2)
    bot.press(bot.card, "Approve")

    with damaged(bot, bot.store.get(Catalogue, "us-east-1")):
        bot.ctx.queues.send(Announce())
        bot.tick(60)
        assert [(entry.unknown, entry.path) for entry in bot.view().offered] == [
            (True, (DNS_NEXT,))
        ]

    assert [len(each.plan.votes) for each in bot.view().plans] == [1]
    bot.deployment.errors.clear()


def alarms_unread():
    return patch.object(EksApi, "alarms", side_effect=Unavailable("DescribeAlarms was denied"))


@pytest.fixture
def soaking(bot):
    """dev's add-on, which has begun a soak of an hour that an approved plan for prod awaits."""
    prod = {"after": "dev", "soak": "1h"}
    [addon, _] = start(bot, "dev-a prod-a", dev={"alarms": [ALARM]}, prod=prod)
    roll_out(bot, "dev")
    bot.press(bot.card, "Approve prod")
    return addon


def test_time_in_which_the_alarms_cannot_be_read_is_no_soak_and_no_trouble(bot, soaking):
    with alarms_unread():
        for _ in range(8):
            bot.tick(POLL)
        assert (started(bot), on_hold(bot)) == (["dev-a"], [])
        assert bot.reasons("prod-a") == [Code.SOAK_UNHEALTHY]
    bot.tick(POLL)
    assert started(bot) == ["dev-a"]

    for _ in range(5):
        bot.tick(POLL)
    assert started(bot) == ["dev-a", "prod-a"]


def test_ill_health_is_seen_although_the_alarms_cannot_be_read(bot, soaking):
    with alarms_unread():
        degrade(soaking)
        bot.tick(POLL)

    assert (on_hold(bot), len(calls(bot))) == ([("dev-a", "unhealthy")], 1)


def test_an_alarm_that_began_to_fire_while_it_could_not_be_read_is_trouble(bot, soaking):
    with alarms_unread():
        bot.tick(POLL)
        bot.set_alarm(ALARM, "ALARM")
        bot.tick(POLL)
    bot.tick(POLL)

    assert (on_hold(bot), bot.reasons("prod-a")) == ([("dev-a", "alarm")], [Code.ON_HOLD])


def test_a_firing_alarm_has_not_gone_quiet_because_it_cannot_be_read(bot, soaking):
    bot.set_alarm(ALARM, "ALARM")
    bot.tick(POLL)

    with alarms_unread():
        bot.tick(POLL)
        assert (bot.states()["dev-a"], in_status(bot)) == ("unseen", {"dev-a": "in trouble"})
        assert "✅" not in text_of(calls(bot)[0])
    bot.tick(POLL)

    assert (len(on_hold(bot)), len(calls(bot))) == (1, 1)


def test_status_says_that_the_alarms_cannot_be_read(bot, soaking):
    with alarms_unread():
        for _ in range(4):
            bot.tick(POLL)

        assert "DescribeAlarms was denied" in bot.say("status")
