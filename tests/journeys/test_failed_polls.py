"""A poll that cannot read a cluster keeps its old data, which must not pass for news of it."""

import pytest

from bot.app.jobs import Announce
from bot.domain.audit import Action
from bot.domain.versions.catalogue import Catalogue
from tests.support.bot import DNS, DNS_NEXT, POLL
from tests.support.damage import damaged
from tests.support.rollouts import THREE, approve, degrade, fail_first, in_status, offer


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
    assert in_status(bot) == {"prod-a": "failed"}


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
