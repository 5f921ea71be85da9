"""EKS calls an add-on healthy while an alarm fails it, so eksbot must remember the alarm."""

from bot.domain.rollout.progress import ClusterState
from bot.domain.rollout.reasons import SOAKS, Code
from tests.support.bot import DNS_LATER, DNS_NEXT, HOUR, POLL, environment, team, text_of
from tests.support.rollouts import approve, in_status, started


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


def test_the_soak_begins_with_the_bake_that_passes(bot):
    card = fail_dev_on_an_alarm(bot)
    bot.set_alarm("dns", "OK")
    bot.press(card, "Resume")
    bot.minutes(9)
    bot.press(card, "Approve prod")

    bot.tick(HOUR)
    assert (started(bot), bot.reasons("prod-a", card)) == (["dev-a"], [Code.SOAKING])

    for seconds in (HOUR, POLL):
        bot.tick(seconds)
    assert started(bot) == ["dev-a", "prod-a"]


def test_resume_waits_for_the_alarm_of_a_canary_that_dropped_out_in_another_region(bot):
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
    assert (started(bot), bot.reasons("prod-b", card)) == (["prod-a"], [Code.ALARM_FIRING])

    bot.set_alarm("dns", "OK")
    bot.minutes(3)
    assert started(bot) == ["prod-a", "prod-b"]


def waits_in_prod(bot, card):
    [offer] = (each for each in bot.view(card).plans if each.plan.environment == "prod")
    return [reason.code for reason in offer.waits if reason.code in SOAKS]


def test_a_cancel_leaves_the_soak_unearned_and_so_does_a_rollback(bot):
    card = fail_dev_on_an_alarm(bot)

    bot.press(card, "Cancel")
    bot.tick(POLL)
    assert waits_in_prod(bot, card) == [Code.SOAK_UNHEALTHY]

    bot.press(card, "Roll back")
    bot.press(bot.card, "Approve")
    bot.minutes(12)
    bot.tick(POLL)
    assert waits_in_prod(bot, card) == [Code.SOAK_NOT_BEGUN]


def test_a_cancel_leaves_the_cluster_in_the_status(bot):
    card = fail_dev_on_an_alarm(bot)

    bot.press(card, "Cancel")
    bot.tick(POLL)

    assert in_status(bot) == {"dev-a": "unseen"}


def cancel_and_take_a_later_version(bot, card):
    bot.press(card, "Cancel")
    bot.set_alarm("dns", "OK")
    bot.release("coredns", DNS_LATER)
    bot.press(bot.card, "Approve dev")
    bot.minutes(3)


def test_a_second_failure_does_not_erase_the_first(bot):
    card = fail_dev_on_an_alarm(bot)
    cancel_and_take_a_later_version(bot, card)

    bot.set_alarm("dns", "ALARM")
    for _ in range(2):
        bot.tick(POLL)

    [offer] = (each for each in bot.view(card).plans if each.plan.environment == "prod")
    assert offer.plan.terms.soaks_here == (DNS_NEXT,)


def test_a_rollback_to_the_version_is_no_bake_of_it_since_it_reads_no_alarm(bot):
    card = fail_dev_on_an_alarm(bot)
    cancel_and_take_a_later_version(bot, card)
    bot.minutes(9)
    bot.tick(POLL)

    bot.press(bot.card, "Roll back")
    bot.press(bot.card, "Approve")
    bot.minutes(12)
    bot.tick(POLL)

    assert (bot.updates[-1], waits_in_prod(bot, card)) == (
        ("dev-a", DNS_NEXT),
        [Code.SOAK_UNHEALTHY],
    )


def test_a_cluster_that_is_created_again_does_not_inherit_the_failure(bot):
    card = fail_dev_on_an_alarm(bot)
    bot.press(card, "Cancel")
    bot.eks.delete_cluster(bot.eks.clusters[0])
    bot.tick(POLL)

    bot.cluster("dev-a", addons={"coredns": DNS_NEXT})
    for seconds in (POLL, 3 * HOUR):
        bot.tick(seconds)

    assert waits_in_prod(bot, card) == []


def test_a_team_that_only_watches_the_cluster_is_shown_no_green(bot):
    fail_dev_on_an_alarm(
        bot, teams={"platform": team(), "watch": {"channel": "CWATCH", "digest": "off"}}
    )

    [card] = bot.cards("CWATCH")

    assert list(bot.view(card).by_hand.values()) == [ClusterState.UNSEEN]
    assert "✅" not in text_of(card)
