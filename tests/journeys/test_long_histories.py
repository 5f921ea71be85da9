"""An add-on that something else has updated thousands of times."""

from datetime import timedelta

import pytest

from bot.domain.rollout.reasons import Code
from tests.support.bot import DNS, DNS_NEXT, POLL, environment


@pytest.fixture
def addon(bot):
    """Half of its past updates went to the very version that is now on offer."""
    cluster = bot.cluster("prod-a")
    addon = cluster.addons["coredns"]
    for version in [DNS_NEXT, DNS] * 1000:
        bot.eks.history.start(
            cluster, addon, {"addonVersion": version}, bot.clock.now(), timedelta()
        )
        bot.eks.settle()
    bot.forget_updates()
    bot.start(environments={"prod": environment("prod")})
    bot.release("coredns", DNS_NEXT)
    return addon


def described(bot):
    return sum(operation == "DescribeUpdate" for _, _, operation in bot.deployment.aws_calls)


def test_an_update_whose_reply_was_lost_is_found_without_describing_the_others(bot, addon):
    addon.outcomes = ["fail"]
    bot.eks.fail("UpdateAddon", "lose-reply", times=5)

    bot.press(bot.card, "Approve")
    bot.minutes(3)

    assert (bot.updates, bot.reasons("prod-a")) == ([("prod-a", DNS_NEXT)], [Code.UPDATE_FAILED])
    assert described(bot) == 2  # Once to adopt it, and once to see how it ended.


def test_a_lost_update_that_fails_is_a_failure_although_the_one_before_failed_too(bot, addon):
    [cluster] = bot.eks.clusters
    addon.outcomes = ["fail", "fail"]
    bot.eks.history.start(cluster, addon, {}, bot.clock.now(), timedelta())
    bot.eks.settle()
    bot.forget_updates()
    bot.tick(POLL)
    bot.eks.fail("UpdateAddon", "lose-reply", times=5)

    bot.press(bot.card, "Approve")
    bot.minutes(10)

    assert (bot.updates, bot.reasons("prod-a")) == ([("prod-a", DNS_NEXT)], [Code.UPDATE_FAILED])


def test_another_update_that_is_running_still_holds_the_step(bot, addon):
    [cluster] = bot.eks.clusters
    bot.eks.history.start(cluster, addon, {}, bot.clock.now(), timedelta(minutes=5))
    bot.forget_updates()

    bot.press(bot.card, "Approve")
    assert (bot.updates, bot.reasons("prod-a")) == ([], [Code.ADDON_BUSY])

    bot.minutes(18)
    assert bot.states() == {"prod-a": "healthy"}
    assert described(bot) == 1
