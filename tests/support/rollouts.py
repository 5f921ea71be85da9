"""The opening moves of a journey about a CoreDNS rollout in prod."""

from bot.app.answer.status import ask_status
from tests.support.bot import ANA, DNS_NEXT, environment

THREE = ("prod-a", "prod-b", "prod-c")


def offer(bot, *names, **policy):
    clusters = [bot.cluster(name) for name in names or ["prod-a"]]
    bot.start(environments={"prod": environment("prod", **policy)})
    bot.release("coredns", DNS_NEXT)
    return clusters[0].addons["coredns"]


def approve(bot, card=None, voters=(ANA,)):
    card = card or bot.card
    for voter in voters:
        bot.press(card, "Approve", voter)
    return card


def degrade(addon, issue="AccessDenied"):
    addon.status, addon.issues = "DEGRADED", [issue]


def heal(addon):
    addon.status, addon.issues = "ACTIVE", []


def fail_first(bot, *names, voters=(ANA,)):
    """The first cluster takes the version, and is degraded for good."""
    addon = offer(bot, *names, approvals=len(voters))
    card = approve(bot, voters=voters)
    bot.minutes(3)
    degrade(addon)
    bot.minutes(3)
    return addon, card


def started(bot):
    return [name for name, _ in bot.updates]


def in_status(bot):
    health = ask_status(bot.ctx)
    planned = {c.change.name: c.state.name.lower() for p in health.rollouts for c in p.clusters}
    return planned | {c.incident.name: "in trouble" for t in health.troubles for c in t.casualties}


def a_while(bot, polls=1):
    """Long enough for a step and its bake, and then for a poll to see what they left."""
    for _ in range(polls):
        bot.minutes(15)
        bot.tick()
