"""EKS calls an add-on healthy while an alarm fails it, so eksbot must remember the alarm."""

from bot.domain.rollout.progress import ClusterState
from bot.domain.rollout.reasons import SOAKS, Code
from tests.support.bot import DNS, DNS_LATER, DNS_NEXT, HOUR, POLL, environment, team, text_of
from tests.support.rollouts import a_while, approve, in_status, started
from tests.support.trouble import on_hold


def fail_dev_on_an_alarm(bot, **settings):
    for name in ("dev-a", "prod-a"):
        bot.cluster(name)
    dev, prod = environment("dev", alarms=["dns"]), environment("prod", after="dev", soak="2h")
    bot.start(environments={"dev": dev, "prod": prod}, **settings)
    bot.set_alarm("dns", "OK")
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve dev")
    bot.minutes(3)
    bot.set_alarm("dns", "ALARM")
    bot.minutes(3)
    for seconds in (POLL, 3 * HOUR):
        bot.tick(seconds)
    return bot.card


def test_the_soak_begins_once_the_alarm_is_quiet(bot):
    card = fail_dev_on_an_alarm(bot)
    bot.set_alarm("dns", "OK")
    bot.tick(POLL)
    bot.press(card, "Approve prod")

    bot.tick(HOUR)
    assert (started(bot), bot.reasons("prod-a", card)) == (["dev-a"], [Code.SOAKING])

    for seconds in (HOUR, POLL):
        bot.tick(seconds)
    assert started(bot) == ["dev-a", "prod-a"]


def test_resume_waits_for_the_alarm_of_a_reconfigured_canary_in_another_region(bot):
    canary = bot.cluster("prod-a").addons["coredns"]
    bot.cluster("prod-b", region="eu-west-1")
    regions = ["us-east-1", "eu-west-1"]
    bot.start(regions=regions, environments={"prod": environment("prod", alarms=["dns"])})
    for region in regions:
        bot.set_alarm("dns", "OK", region=region)
    bot.release("coredns", DNS_NEXT)
    card = approve(bot)
    bot.minutes(3)
    bot.set_alarm("dns", "ALARM")
    bot.minutes(3)
    canary.configuration = '{"replicaCount": 3}'
    bot.tick(POLL)
    bot.minutes(3)

    bot.press(card, "Resume")
    bot.minutes(3)
    assert started(bot) == ["prod-a"]
    assert bot.reasons("prod-a", card) == [Code.ALARM_FIRING]
    assert bot.reasons("prod-b", card) == [Code.TROUBLED_FIRST]

    bot.set_alarm("dns", "OK")
    bot.minutes(12)
    assert started(bot) == ["prod-a", "prod-b"]


def waits_in_prod(bot, card):
    [offer] = (each for each in bot.view(card).plans if each.plan.environment == "prod")
    return [reason.code for reason in offer.waits if reason.code in SOAKS]


def test_the_soak_stays_unearned_while_the_alarm_fires_and_after_a_rollback(bot):
    card = fail_dev_on_an_alarm(bot)
    assert waits_in_prod(bot, card) == [Code.SOAK_UNHEALTHY]

    bot.press(card, "Roll back")
    bot.press(bot.card, "Approve")
    bot.minutes(12)
    bot.tick(POLL)
    assert waits_in_prod(bot, card) == [Code.SOAK_NOT_BEGUN]


def test_the_cluster_is_in_the_status_until_the_alarm_is_quiet(bot):
    fail_dev_on_an_alarm(bot)
    assert in_status(bot) == {"dev-a": "in trouble"}

    bot.set_alarm("dns", "INSUFFICIENT_DATA")
    bot.tick(POLL)
    assert in_status(bot) == {"dev-a": "in trouble"}

    bot.set_alarm("dns", "OK")
    bot.tick(POLL)
    assert in_status(bot) == {}


def take_a_later_version(bot):
    bot.set_alarm("dns", "OK")
    bot.release("coredns", DNS_LATER)
    bot.press(bot.card, "Approve dev")
    bot.minutes(3)


def test_a_second_failure_does_not_erase_the_first(bot):
    card = fail_dev_on_an_alarm(bot)
    take_a_later_version(bot)

    bot.set_alarm("dns", "ALARM")
    for _ in range(2):
        bot.tick(POLL)

    [offer] = (each for each in bot.view(card).plans if each.plan.environment == "prod")
    assert offer.plan.terms.soaks_here == (DNS_NEXT,)
    assert on_hold(bot) == on_hold(bot, DNS_LATER) == [("dev-a", "failed")]


def come_back_from_a_later_version(bot):
    take_a_later_version(bot)
    bot.minutes(9)
    bot.tick(POLL)
    bot.press(bot.card, "Roll back")
    return bot.card


def test_a_rollback_to_the_version_earns_no_soak_while_the_alarm_fires(bot):
    card = fail_dev_on_an_alarm(bot)
    rollback = come_back_from_a_later_version(bot)
    bot.set_alarm("dns", "ALARM")

    approve(bot, rollback)
    a_while(bot)
    bot.tick(3 * HOUR)

    assert bot.updates[-1] == ("dev-a", DNS_NEXT)
    assert waits_in_prod(bot, card) == [Code.SOAK_UNHEALTHY]


def test_a_rollback_to_the_version_shows_its_hold_before_the_vote(bot):
    fail_dev_on_an_alarm(bot)

    rollback = come_back_from_a_later_version(bot)

    assert bot.paths(rollback) == {"dev-a": (DNS_LATER, DNS_NEXT)}
    assert f"`{DNS_NEXT}` is on hold" in text_of(rollback)


def test_a_cluster_that_was_rolled_back_to_the_version_can_go_back_further(bot):
    fail_dev_on_an_alarm(bot)
    approve(bot, come_back_from_a_later_version(bot))
    a_while(bot)

    bot.say("rollback dev coredns")

    assert bot.paths() == {"dev-a": (DNS_NEXT, DNS)}


def test_a_cluster_that_is_created_again_does_not_inherit_the_failure(bot):
    card = fail_dev_on_an_alarm(bot)
    bot.eks.delete_cluster(bot.eks.clusters[0])
    bot.set_alarm("dns", "OK")
    bot.tick(POLL)

    bot.cluster("dev-a", addons={"coredns": DNS_NEXT})
    for seconds in (POLL, 3 * HOUR):
        bot.tick(seconds)

    assert (waits_in_prod(bot, card), in_status(bot)) == ([], {})


def test_a_team_that_only_watches_the_cluster_is_shown_no_green(bot):
    fail_dev_on_an_alarm(
        bot, teams={"platform": team(), "watch": {"channel": "CWATCH", "digest": "off"}}
    )

    [card] = bot.cards("CWATCH")

    assert list(bot.view(card).by_hand.values()) == [ClusterState.UNHEALTHY]
    assert "✅" not in text_of(card)
