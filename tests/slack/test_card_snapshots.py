"""How a card reads, from a release to the worst that can happen to it."""

import pytest

from tests.support import fleets
from tests.support.bot import (
    BEN,
    CNI,
    DNS_LATER,
    DNS_NEXT,
    HOUR,
    MINORS,
    POLL,
    environment,
)
from tests.support.snapshots import lines_of
from tests.support.trouble import calls

MORNINGS = {"days": ["mon", "tue", "wed", "thu"], "from": "09:00", "to": "15:00"}


def sixteen_clusters(bot):
    for name, number in (("dev", 4), ("staging", 3), ("prod", 9)):
        for n in range(number):
            bot.cluster(f"{name}-{n}", kubernetes="1.33" if n % 3 == 2 else "1.34")
    bot.eks.clusters[-1].addons["coredns"].configuration = '{"corefile": ".:53 { errors }"}'
    environments = {
        "dev": environment("dev", max_parallel=3),
        "staging": environment("staging", after="dev", soak="24h"),
        "prod": environment("prod", after="dev", soak="32h", approvals=2, window=MORNINGS),
    }
    bot.start(environments=environments)
    bot.eks.release("coredns", DNS_NEXT, ["1.33"])
    bot.eks.release("coredns", DNS_LATER, ["1.34"])
    bot.tick(POLL)


@pytest.mark.slow
def test_card_for_sixteen_clusters(bot, snapshot):
    def look(when):
        snapshot.add(when, bot.card)
        assert lines_of(bot.card) <= 15

    sixteen_clusters(bot)
    look("released")
    bot.press(bot.card, "Approve dev")
    bot.minutes(9)
    look("dev is under way")
    bot.minutes(27)
    bot.press(bot.card, "Approve prod")
    look("dev is done, and prod has one vote")
    bot.press(bot.card, "Approve prod", BEN)
    look("prod waits")
    snapshot.add("its thread", *bot.card.replies)
    snapshot.add("status", bot.ask("status"))

    snapshot.check()


def test_card_through_a_failure_and_a_rollback(bot, snapshot):
    addon = bot.cluster("prod-a").addons["vpc-cni"]
    bot.cluster("prod-b")
    bot.cluster("prod-c").addons["vpc-cni"].status = "DEGRADED"
    bot.cluster("lab").addons["vpc-cni"].status = "CREATE_FAILED"
    bot.start(environments={"prod": environment("prod")})
    bot.release("vpc-cni", *CNI[1:3])
    card = bot.card
    snapshot.add("offered", card)
    bot.press(card, "Details")
    snapshot.add("its Details", bot.slack.ephemeral[-1])

    bot.press(card, "Approve")
    bot.minutes(3)
    addon.status, addon.issues = "DEGRADED", ["InsufficientNumberOfReplicas"]
    bot.minutes(3)
    snapshot.add("in its grace", card)
    bot.minutes(15)
    snapshot.add("failed", card, *calls(bot), bot.ask("status"))
    bot.press(card, "Resume")
    snapshot.add("resumed", card)
    snapshot.add("a rollback is asked for", bot.press(card, "Roll back"), card, bot.card)
    bot.press(bot.card, "Approve", BEN)
    snapshot.add("the rollback is approved", card, bot.card)
    bot.minutes(9)
    snapshot.add("rolled back", card, bot.card, *calls(bot))
    snapshot.add("the threads", *card.replies, *bot.card.replies)
    snapshot.add("history", bot.ask("history prod"))

    snapshot.check()


def test_card_that_is_frozen_blocked_and_withdrawn(bot, snapshot):
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    bot.start(environments={name: environment(name) for name in ("dev", "prod")})
    bot.release("coredns", DNS_NEXT)
    card = bot.card
    bot.press(card, "Approve dev")
    bot.minutes(9)
    bot.say("freeze prod 2h audit")
    bot.press(card, "Approve prod")
    snapshot.add("frozen", bot.slack.messages()[-1], card)
    bot.say(f"block coredns {DNS_NEXT} drops queries")
    snapshot.add("blocked", card, bot.card, bot.ask("status"))
    bot.press(card, "Cancel")
    bot.say(f"unblock coredns {DNS_NEXT}")
    bot.eks.withdraw("coredns", DNS_NEXT)
    bot.tick(2 * HOUR)
    snapshot.add("withdrawn", card, bot.card)

    snapshot.check()


def test_card_without_buttons(bot, snapshot):
    bot.cluster("prod-a")
    bot.start(notify_only=True)
    bot.release("coredns", DNS_NEXT)
    card = bot.slack.messages()[-1]

    snapshot.add("the card and its thread", card, *card.replies)

    snapshot.check()


def test_cards_for_an_ordinary_fleet(bot, snapshot):
    fleets.ordinary(bot)

    bot.ask("upgrade prod coredns")
    snapshot.add("asked for", card := bot.card)
    bot.press(card, "Details")
    snapshot.add("its details", bot.slack.ephemeral[-1])
    snapshot.add("a round", bot.ask("upgrade prod all"), card := bot.card)
    assert lines_of(card) <= 15
    bot.press(card, "Approve prod")
    bot.press(card, "Approve prod", BEN)
    bot.minutes(12)
    snapshot.add("under way", card)
    for question in ("status", "history prod-api"):
        snapshot.add(question, bot.ask(question))

    snapshot.check()


@pytest.mark.slow
def test_card_for_a_thousand_clusters(bot, snapshot):
    for n in range(1000):
        bot.eks.add_cluster(f"c-{n:03}", tags={"env": f"e{n % 4}"}, addons={"vpc-cni": CNI[0]})
    bot.start(environments={f"e{n}": environment(f"e{n}") for n in range(4)})
    bot.release("vpc-cni", CNI[1])

    snapshot.add("released", bot.card)
    bot.press(bot.card, "Approve e0")
    snapshot.add("under way", bot.card)
    snapshot.add("status", bot.ask("status"))
    snapshot.add("history", bot.ask("history"))

    snapshot.check()


@pytest.mark.slow
def test_card_for_a_round(bot, snapshot):
    for name in ("dev-a", "dev-b", "prod-a", "lab"):
        bot.cluster(name)
    bot.eks.clusters[2].addons["coredns"].outcomes = ["fail-degraded"]
    prod = environment("prod", after="dev", soak="1h")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.eks.release("kube-proxy", "v1.33.2-eksbuild.1", MINORS)
    bot.release("vpc-cni", CNI[1])
    snapshot.add("asked for", bot.ask("upgrade all all"), card := bot.card)
    bot.press(card, "Approve dev")
    bot.minutes(12)
    snapshot.add("under way", card)
    bot.minutes(48)
    bot.tick(2 * HOUR)
    bot.press(card, "Approve prod")
    bot.minutes(24)
    snapshot.add("dev is done, and prod has failed", card, *card.replies)

    snapshot.check()
