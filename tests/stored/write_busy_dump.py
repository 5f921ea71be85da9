"""How `busy-format-2.json.gz` was made. It runs only on commit da96803, whose handlers wrote it:

    git worktree add ../released da96803
    cd ../released && PYTHONPATH=. python ../eksbot/tests/stored/write_busy_dump.py

The dump is a table in the middle of everything, with the simulated services as they then were.
Each situation has an environment and an add-on of its own.
"""

import base64
import gzip
import json
import logging
from datetime import datetime
from pathlib import Path

from sandbox.session import forget_real_credentials
from tests.support.bot import (
    BEN,
    CNI,
    DNS,
    DNS_NEXT,
    MINORS,
    POLL,
    PROXY,
    Bot,
    environment,
    team,
    text_of,
)

OLD, NEW, PROXY_NEXT = "v1.0.0-eksbuild.1", "v1.0.1-eksbuild.1", "v1.33.1-eksbuild.2"
ROUND = ("round-a", "round-b", "round-c")
CLUSTERS = {
    "dev-a": {"soaking": OLD},
    "live-a": {"soaking": OLD},
    "auto-a": dict.fromkeys(("skipped", "trusted", "cancelled"), OLD),
    "frozen-a": {"waiting": OLD, "blocked": OLD},
    "staging-a": {"pinned": OLD},
    **{f"lab-{name}": {"vpc-cni": CNI[0]} for name in "abc"},
    **{f"prod-{name}": {"coredns": DNS} for name in "abc"},
    **{f"shop-{name}": dict.fromkeys(ROUND, OLD) for name in "ab"},
}
ENVIRONMENTS = {
    "dev": environment("dev"),
    "live": environment("live", after="dev", soak="8h"),
    "auto": environment("auto", auto="patch"),
    "frozen": environment("frozen"),
    "staging": environment("staging", apply="pull-request", repository="acme/infra"),
    "lab": environment("lab"),
    "prod": environment("prod", approvals=2),
    "shop": environment("shop"),
    "edge": environment("edge", max_parallel=20),
}


def add_cluster(bot, name, addons):
    return bot.eks.add_cluster(name, tags={"env": name.partition("-")[0]}, addons=addons)


def offer(bot, addon, version=NEW):
    bot.release(addon, version)
    assert version in text_of(bot.card)
    return bot.card


def get_busy(bot):
    for addon in {addon for each in CLUSTERS.values() for addon in each if each[addon] == OLD}:
        bot.eks.release(addon, OLD, MINORS, default=True)
    clusters = {name: add_cluster(bot, name, addons) for name, addons in CLUSTERS.items()}
    bot.github.add_repository(
        "acme/infra", {"main.tf": f'pinned = "{OLD}" # eksbot: staging pinned\n'.encode()}
    )
    watched = sorted({"kube-proxy", *(addon for each in CLUSTERS.values() for addon in each)})
    bot.start(environments=ENVIRONMENTS, teams={"platform": team(addons=watched)})

    soaking = offer(bot, "soaking")
    bot.press(soaking, "Approve dev")
    bot.minutes(9)
    bot.press(soaking, "Approve live")

    bot.press(offer(bot, "skipped"), "Skip this version")
    bot.press(offer(bot, "trusted"), "Approve auto")
    bot.minutes(9)
    bot.say("freeze auto 1h so that there is time to cancel")
    bot.press(offer(bot, "cancelled"), "Cancel")
    bot.say("unfreeze auto")

    bot.say("freeze frozen 30d audit")
    bot.press(offer(bot, "waiting"), "Approve frozen")
    offer(bot, "blocked")
    bot.say(f"block blocked {NEW} drops queries")

    bot.press(offer(bot, "pinned"), "Approve staging")

    clusters["lab-a"].addons["vpc-cni"].outcomes = ["fail"]
    bot.press(offer(bot, "vpc-cni", CNI[1]), "Approve lab")
    bot.minutes(6)

    paused = offer(bot, "coredns", DNS_NEXT)
    bot.press(paused, "Approve prod")
    bot.press(paused, "Approve prod", BEN)
    bot.minutes(3)
    bot.tick()
    bot.press(paused, "Roll back")
    bot.press(bot.card, "Approve rollback")
    for _ in range(4):
        bot.tick(POLL)

    for addon in ROUND:
        bot.eks.release(addon, NEW, MINORS)
    for number in range(300):
        add_cluster(bot, f"edge-{number:03}", {"kube-proxy": PROXY})
    bot.tick(POLL)
    bot.press(offer(bot, "kube-proxy", PROXY_NEXT), "Approve edge")
    bot.say("upgrade shop all")
    bot.press(bot.card, "Approve shop")
    bot.minutes(15)
    bot.tick()
    # Half of the next twenty updates take longer, so that some bake while others update.
    for number in range(21, 61, 2):
        [slow] = [cluster for cluster in bot.eks.clusters if cluster.name == f"edge-{number:03}"]
        slow.addons["kube-proxy"].outcomes = ["slow"]
    bot.minutes(6)


def fields(value, *without):
    return {name: each for name, each in vars(value).items() if name not in without}


def dump_of(bot):
    scan = bot.deployment.session.client("dynamodb").get_paginator("scan")
    items = [
        item for page in scan.paginate(TableName=bot.deployment.name) for item in page["Items"]
    ]
    updates = [fields(u) | {"cluster": u.cluster.name} for u in bot.eks.updates]
    [pull] = bot.github.pulls
    return {
        "now": bot.clock.now(),
        "settings": bot.settings,
        "catalogue": bot.eks.catalogue("us-east-1"),
        "clusters": {
            cluster.name: {
                name: fields(addon, "outcomes") for name, addon in cluster.addons.items()
            }
            for cluster in bot.eks.clusters
        },
        "updates": updates,
        "branches": {
            branch: {
                path: text.decode()
                for path, text in bot.github.files(pull.repository, branch).items()
            }
            for branch in (pull.base, pull.head)
        },
        "pull": fields(pull),
        "messages": [
            fields(message, "replies")
            for channel in bot.slack.channels.values()
            for message in channel.log.values()
        ],
        "items": items,
    }


def plain(value):
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def main():
    forget_real_credentials()
    logging.disable(logging.WARNING)
    with Bot() as bot:
        get_busy(bot)
        bot.check_nothing_went_wrong()
        text = json.dumps(dump_of(bot), default=plain)
    path = Path(__file__).with_name("busy-format-2.json.gz")
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
