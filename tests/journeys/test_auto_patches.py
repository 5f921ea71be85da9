"""What `auto: patch` leaves alone because of what happened before."""

import pytest

from bot.domain.rollout.reasons import Code
from tests.support.bot import ADMIN, CNI, DNS, DNS_LATER, DNS_NEXT, POLL, environment
from tests.support.rollouts import approve, degrade, heal


@pytest.fixture
def cni(bot):
    addon = bot.cluster("prod-a").addons["vpc-cni"]
    bot.start(environments={"prod": environment("prod", auto="patch")})
    return addon


def upgrade_cni(bot, version):
    """A person approves it, so the cluster is trusted from then on."""
    bot.release("vpc-cni", version)
    approve(bot)
    bot.minutes(3)


def test_none_starts_beside_an_add_on_that_has_failed(bot, cni):
    upgrade_cni(bot, CNI[1])
    degrade(cni)
    bot.minutes(3)

    bot.release("coredns", DNS_NEXT)
    bot.tick(POLL)
    assert (bot.updates, bot.reasons("prod-a")) == ([("prod-a", CNI[1])], [Code.OTHER_ADDON_FAILED])

    heal(cni)
    bot.tick(POLL)
    assert bot.updates[-1] == ("prod-a", DNS_NEXT)


def test_a_failure_on_a_version_that_was_left_behind_holds_none(bot, cni):
    upgrade_cni(bot, CNI[1])
    degrade(cni)
    bot.minutes(3)
    bot.press(bot.card, "Cancel")

    cni.version = CNI[2]
    bot.release("coredns", DNS_NEXT)
    bot.tick(POLL)

    assert bot.updates[-1] == ("prod-a", DNS_NEXT)


def nothing(bot):
    pass


def a_later_one_comes_and_goes(bot):
    bot.release("coredns", DNS_LATER)
    bot.eks.withdraw("coredns", DNS_LATER)


def what_runs_is_blocked(bot):
    bot.say(f"block coredns {DNS} has a CVE", ADMIN)


@pytest.mark.parametrize("as_a_round", [False, True])
@pytest.mark.parametrize("then", [nothing, a_later_one_comes_and_goes, what_runs_is_blocked])
def test_one_that_was_skipped_is_never_installed(bot, cni, as_a_round, then):
    bot.release("coredns", DNS_NEXT)
    if as_a_round:
        bot.say("upgrade prod all")
    bot.press(bot.card, "Skip")
    then(bot)
    bot.tick(POLL)

    upgrade_cni(bot, CNI[1])
    for _ in range(3):
        bot.tick(POLL)

    assert bot.updates == [("prod-a", CNI[1])]
