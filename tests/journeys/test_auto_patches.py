"""What `auto: patch` leaves alone because of what happened before."""

import pytest

from bot.domain.news.announced import AnnouncedVersions
from bot.domain.rollout.reasons import Code
from tests.support.bot import ADMIN, CNI, DAY, DNS, DNS_LATER, DNS_NEXT, POLL, environment, team
from tests.support.damage import damaged
from tests.support.rollouts import approve, degrade, heal, started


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


def the_team_is_renamed(bot):
    bot.configure(**bot.settings | {"teams": {"core": team()}})


def it_is_withdrawn_for_a_while(bot):
    for change in (bot.eks.withdraw, bot.eks.restore):
        change("coredns", DNS_NEXT)
        bot.tick(POLL)


def it_is_withdrawn_for_months(bot):
    bot.eks.withdraw("coredns", DNS_NEXT)
    for seconds in (POLL, 50 * DAY, POLL):
        bot.tick(seconds)
    bot.eks.restore("coredns", DNS_NEXT)


AFTERWARDS = [
    nothing,
    a_later_one_comes_and_goes,
    what_runs_is_blocked,
    the_team_is_renamed,
    it_is_withdrawn_for_a_while,
    it_is_withdrawn_for_months,
]


def polls(bot):
    for _ in range(3):
        bot.tick(POLL)


@pytest.mark.parametrize("as_a_round", [False, True])
@pytest.mark.parametrize("then", AFTERWARDS)
def test_one_that_was_skipped_is_never_installed(bot, cni, as_a_round, then):
    bot.release("coredns", DNS_NEXT)
    if as_a_round:
        bot.say("upgrade prod all")
    bot.press(bot.card, "Skip")
    then(bot)
    bot.tick(POLL)

    upgrade_cni(bot, CNI[1])
    polls(bot)

    assert bot.updates == [("prod-a", CNI[1])]


def test_a_skip_counts_while_the_version_is_withdrawn(bot, cni):
    bot.release("coredns", DNS_NEXT)
    bot.eks.withdraw("coredns", DNS_NEXT)
    bot.tick(POLL)
    bot.press(bot.card, "Skip")

    upgrade_cni(bot, CNI[1])
    bot.eks.restore("coredns", DNS_NEXT)
    polls(bot)

    assert bot.updates == [("prod-a", CNI[1])]


@pytest.fixture
def begun(bot):
    """An automatic patch is baking on prod-a, and prod-b waits. Returns both add-ons."""
    addons = [bot.cluster(name).addons["coredns"] for name in ("prod-a", "prod-b")]
    bot.start(environments={"prod": environment("prod", auto="patch")})
    upgrade_cni(bot, CNI[1])
    bot.minutes(21)
    bot.forget_updates()
    bot.release("coredns", DNS_NEXT)
    bot.minutes(3)
    assert bot.states() == {"prod-a": "baking", "prod-b": "waiting"}
    return addons


@pytest.mark.parametrize("then", AFTERWARDS)
def test_one_that_was_cancelled_is_left_to_a_person(bot, begun, then):
    bot.press(bot.card, "Cancel")
    bot.minutes(9)

    then(bot)
    polls(bot)

    assert ("prod-b", DNS_NEXT) not in bot.updates


def a_rollback_is_asked_for_and_skipped(bot, canary):
    bot.press(bot.card, "Roll back")
    bot.press(bot.card, "Skip")


def the_canary_is_put_back(bot, canary):
    canary.version = DNS


@pytest.mark.parametrize("stop", [a_rollback_is_asked_for_and_skipped, the_canary_is_put_back])
def test_a_void_approval_is_no_way_past_a_hold(bot, begun, stop):
    stop(bot, begun[0])
    bot.minutes(9)

    for addon in begun:
        addon.configuration = '{"replicaCount": 3}'
    polls(bot)

    assert started(bot) == ["prod-a"]


def test_one_whose_approval_became_void_is_left_to_a_person(bot, begun):
    begun[1].configuration = '{"replicaCount": 3}'

    polls(bot)

    assert (started(bot), bot.offers()) == (["prod-a"], {"prod": ["prod-b"]})


def record(bot):
    [found] = (each for each in bot.store.all(AnnouncedVersions) if each.addon == "coredns")
    return found


def left_to_a_person(bot):
    return set().union(*record(bot).declined.values())


def test_a_later_patch_is_automatic_again_and_the_record_is_then_put_away(bot, begun):
    bot.press(bot.card, "Cancel")
    bot.minutes(9)
    for days in (0, 8):
        bot.sweep(days)
    assert left_to_a_person(bot) == {DNS_NEXT}

    bot.release("coredns", DNS_LATER)
    polls(bot)
    polls(bot)
    for days in (0, 8):
        bot.sweep(days)

    assert ([addon.version for addon in begun], left_to_a_person(bot)) == ([DNS_LATER] * 2, set())


@pytest.mark.parametrize("days", [0, 50], ids=["at once", "once its plan is archived"])
def test_a_record_that_cannot_be_read_is_named_and_lets_nothing_through(bot, begun, days):
    bot.press(bot.card, "Cancel")
    bot.minutes(9)
    bot.sweep(days)

    with damaged(bot, record(bot)) as name:
        the_team_is_renamed(bot)
        polls(bot)

        assert name in bot.say("status")
    assert started(bot) == ["prod-a"]
