"""Which clusters `/eks rollback` takes back, where an upgrade has reached only some of them."""

import pytest

from tests.support.bot import DAY, DNS, DNS_LATER, DNS_NEXT
from tests.support.rollouts import THREE, a_while, approve, offer


@pytest.fixture
def canary(bot):
    """All three have run one upgrade for a month, and the next is on offer."""
    addon = offer(bot, *THREE)
    approve(bot)
    a_while(bot, 3)
    bot.tick(30 * DAY)
    bot.release("coredns", DNS_LATER)
    return addon


def fails(bot, canary):
    canary.outcomes = ["fail-degraded"]
    approve(bot)
    a_while(bot)


def fails_and_is_cancelled(bot, canary):
    fails(bot, canary)
    bot.press(bot.card, "Cancel")
    a_while(bot)


def is_still_updating(bot, canary):
    approve(bot)


def is_upgraded_by_hand(bot, canary):
    canary.version = DNS_LATER
    a_while(bot)


@pytest.mark.parametrize(
    "first", [fails, fails_and_is_cancelled, is_still_updating, is_upgraded_by_hand]
)
def test_it_leaves_out_the_clusters_that_the_upgrade_has_not_reached(bot, canary, first):
    first(bot, canary)

    bot.say("rollback prod coredns")

    assert bot.paths() == {"prod-a": (DNS_LATER, DNS_NEXT)}


def test_it_offers_nothing_for_a_failure_that_installed_nothing(bot, canary):
    canary.outcomes = ["fail"]
    card = approve(bot)
    a_while(bot)

    bot.say("rollback prod coredns")

    assert bot.card is card


def test_an_earlier_upgrade_is_undone_on_clusters_that_are_named_apart(bot, canary):
    fails(bot, canary)

    bot.say("rollback prod-b coredns")

    assert bot.paths() == {"prod-b": (DNS_NEXT, DNS)}


def test_an_upgrade_that_is_only_approved_does_not_stand_in_the_way(bot, canary):
    bot.say("freeze prod 2d for the sale")
    approve(bot)

    bot.say("rollback prod coredns")

    assert bot.paths() == dict.fromkeys(THREE, (DNS_NEXT, DNS))
