"""How news, replies, refusals and eksbot's own troubles read."""

import copy

import pytest

from bot.adapters.store.items import key_of
from bot.domain.fleet.controls import Controls
from tests.support.advisories import COREDNS
from tests.support.bot import (
    CHANNEL,
    DAY,
    DNS,
    DNS_LATER,
    DNS_NEXT,
    EVE,
    HOUR,
    MINORS,
    POLL,
    environment,
)
from tests.support.rollouts import degrade, heal
from tests.support.trouble import calls

pytestmark = pytest.mark.slow

PROD = {"prod": environment("prod")}
PATCH = "v1.12.5-eksbuild.1"


def test_news_of_a_version_that_comes_and_goes(bot, snapshot):
    bot.cluster("prod-a")
    bot.start()
    bot.release("coredns", DNS_NEXT, DNS_LATER)
    for change in (bot.eks.withdraw, bot.eks.restore):
        change("coredns", DNS_LATER)
        bot.tick(POLL)
    bot.eks.set_default("coredns", DNS_LATER, MINORS)
    bot.tick(POLL)
    snapshot.add("withdrawn, back, and the default", bot.card, *bot.card.replies)
    bot.eks.set_default("coredns", DNS, MINORS)
    for version in (DNS_NEXT, DNS_LATER):
        bot.eks.withdraw("coredns", version)
    bot.tick(POLL)
    snapshot.add("nothing to fall back to", bot.card)

    snapshot.check()


def test_news_that_is_snoozed_skipped_superseded_and_done(bot, snapshot):
    addon = bot.cluster("prod-a").addons["coredns"]
    bot.start()
    bot.release("coredns", DNS_NEXT)
    snapshot.add(
        "someone who is no approver presses", bot.press(bot.card, "Skip this version", EVE)
    )
    snapshot.add("snoozed", bot.press(bot.card, "Snooze for a day"), bot.card)
    bot.tick(DAY + POLL)
    snapshot.add("the snooze ends", *bot.card.replies)
    snapshot.add("skipped", bot.press(bot.card, "Skip this version"), bot.card)
    bot.release("coredns", DNS_LATER)
    bot.release("coredns", PATCH)
    addon.version = PATCH
    bot.tick(POLL)
    snapshot.add("superseded, and done by hand", *bot.cards()[1:])

    snapshot.check()


def test_news_of_a_verdict_that_rises(bot, snapshot):
    bot.cluster("prod-a")
    bot.start(advisories="on")
    bot.eks.release("coredns", PATCH, MINORS)
    for version, default in ((DNS, 2), (PATCH, 3)):
        schema = {"properties": {"replicaCount": {"default": default}}}
        bot.eks.set_schema("coredns", version, schema)
    bot.tick(POLL)
    for id in ("GO-2099-1", "GO-2099-2"):
        bot.vulndb.publish(id, COREDNS, fixed="1.12.5")
        bot.tick(6 * HOUR)

    snapshot.add("the card and its thread", bot.card, *bot.card.replies)
    snapshot.add("its Details", bot.press(bot.card, "Details"))

    snapshot.check()


def test_replies_to_a_slow_and_a_refused_update(bot, snapshot):
    bot.cluster("prod-a").addons["coredns"].outcomes = ["slow"]
    bot.start(environments=PROD)
    snapshot.add("nothing to roll back", bot.say("rollback prod coredns"))
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve")
    bot.minutes(36, each=6)
    bot.tick()
    bot.minutes(24, each=6)
    snapshot.add("slow", *bot.card.replies)

    bot.release("coredns", DNS_LATER)
    bot.eks.fail("UpdateAddon", "denied")
    bot.press(bot.card, "Approve")
    snapshot.add("refused", *calls(bot), *bot.card.replies)

    bot.eks.withdraw("coredns", DNS)
    bot.eks.release("coredns", "v1.12.3-eksbuild.1", MINORS)
    bot.tick(POLL)
    bot.say("rollback prod coredns")
    snapshot.add("a rollback whose version is gone", bot.card)

    snapshot.check()


def test_news_of_what_cannot_be_read(bot, snapshot):
    bot.cluster("prod-a")
    bot.eks.denied.add("000000000000/eu-west-1")
    bot.start(regions=["us-east-1", "eu-west-1"])
    snapshot.add("the opening summary", *bot.slack.messages())
    bot.tick(HOUR + POLL)
    bot.eks.denied.clear()
    bot.tick(POLL)
    snapshot.add("an outage and its end", *bot.notes())

    bot.eks.fail("ListAddons", "denied", cluster="prod-a")
    bot.tick(POLL)
    snapshot.add("a cluster", bot.ask("installed"))

    addons = copy.deepcopy(bot.eks.catalogue("us-east-1"))
    coredns = next(addon for addon in addons if addon["addonName"] == "coredns")
    coredns["addonVersions"][0]["compatibilities"] = 7
    for heading, catalogue in (("empty", []), ("short", addons[-1:]), ("malformed", addons)):
        bot.eks.set_catalogue(catalogue)
        bot.tick(POLL)
        snapshot.add(f"a catalogue that is {heading}", bot.say("status"))

    snapshot.check()


def test_status_with_a_refused_card_and_unreadable_controls(bot, snapshot):
    bot.cluster("prod-a")
    bot.start()
    bot.slack.channels[CHANNEL].member = False
    bot.release("coredns", DNS_NEXT)
    snapshot.add("a refused card", bot.ask("status"))

    item = key_of(Controls()) | {"rev": {"N": "1"}, "body": {"B": b"not what eksbot wrote"}}
    bot.deployment.session.client("dynamodb").put_item(TableName=bot.deployment.name, Item=item)
    snapshot.add("unreadable controls", bot.ask("status"))

    snapshot.check()


def test_news_of_ill_health(bot, snapshot):
    first, second, third = (bot.cluster(f"prod-{each}").addons for each in "abc")
    bot.start()
    ill = first["coredns"], second["coredns"], third["vpc-cni"]
    steps = {
        "three turn ill": lambda: [degrade(addon) for addon in ill],
        "one recovers": lambda: heal(ill[2]),
        "it relapses": lambda: degrade(ill[2], "ConfigurationConflict"),
        "all recover": lambda: [heal(addon) for addon in ill],
    }
    for heading, step in steps.items():
        step()
        bot.tick(POLL)
        snapshot.add(heading, bot.slack.messages()[-1])
    snapshot.add("its thread", *bot.slack.messages()[-1].replies)

    snapshot.check()
