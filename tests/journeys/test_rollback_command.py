"""Which clusters `/eks rollback` takes back, where an upgrade has reached only some of them."""

import pytest

from tests.support.bot import DAY, DNS, DNS_LATER, DNS_NEXT, environment
from tests.support.rollouts import THREE, a_while, approve, degrade, offer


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


def fails_and_is_skipped(bot, canary):
    fails(bot, canary)
    bot.press(bot.card, "Skip")
    a_while(bot)


def fails_and_is_resumed(bot, canary):
    fails(bot, canary)
    bot.press(bot.card, "Resume")
    a_while(bot)


def is_cancelled(bot, canary):
    bot.press(approve(bot), "Cancel")
    a_while(bot)


def is_still_updating(bot, canary):
    approve(bot)


def is_upgraded_by_hand(bot, canary):
    canary.version = DNS_LATER
    a_while(bot)


@pytest.mark.parametrize(
    "first",
    [
        fails,
        fails_and_is_skipped,
        fails_and_is_resumed,
        is_cancelled,
        is_still_updating,
        is_upgraded_by_hand,
    ],
)
def test_it_leaves_out_the_clusters_that_the_upgrade_has_not_reached(bot, canary, first):
    first(bot, canary)

    bot.say("rollback prod coredns")

    assert bot.paths() == {"prod-a": (DNS_LATER, DNS_NEXT)}


@pytest.mark.parametrize("skipped", [False, True])
def test_it_offers_nothing_for_a_failure_that_installed_nothing(bot, canary, skipped):
    canary.outcomes = ["fail"]
    card = approve(bot)
    a_while(bot)
    if skipped:
        bot.press(card, "Skip")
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


def test_it_takes_back_a_failed_cluster_although_dev_is_a_version_ahead(bot):
    bot.cluster("dev-a")
    prod = bot.cluster("prod-a").addons["coredns"]
    bot.start(environments={"dev": environment("dev"), "prod": environment("prod")})
    bot.release("coredns", DNS_NEXT)
    first = bot.card
    bot.press(first, "Approve dev")
    a_while(bot)
    bot.release("coredns", DNS_LATER)
    bot.press(bot.card, "Approve dev")
    a_while(bot)
    prod.outcomes = ["fail-degraded"]
    bot.press(first, "Approve prod")
    a_while(bot)
    assert bot.states(first)["prod-a"] == "failed"

    bot.say("rollback all coredns")

    assert bot.paths().get("prod-a") == (DNS_NEXT, DNS)


def test_it_takes_back_the_ill_although_one_has_gone_ahead_by_hand(bot, canary):
    degrade(bot.eks.clusters[1].addons["coredns"])
    is_upgraded_by_hand(bot, canary)

    bot.say("rollback prod coredns")

    assert bot.paths() == {"prod-a": (DNS_LATER, DNS_NEXT), "prod-b": (DNS_NEXT, DNS)}
