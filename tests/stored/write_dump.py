"""Writes this release's dump: `python -m tests.stored.write_dump`.

It holds a whole table, as the real handlers left it, and a sample of each kind of record. A dump
that was released stands for what users have in their tables, and is never written again.
"""

import base64
import json
import logging
from pathlib import Path

from bot.adapters.store.items import FORMAT, PLACES, encode
from sandbox.demo.sample.advisories import publish_sample_advisories
from sandbox.services.server import Response, Server
from sandbox.session import forget_real_credentials
from tests.stored.dumps import table_of
from tests.stored.samples import sample_of
from tests.support.bot import BEN, CNI, DAY, DNS, DNS_NEXT, POLL, PROXY, Bot, environment, team

RELEASED = {"format-1.json", "format-2.json"}
CURRENT = Path(__file__).with_name(f"format-{FORMAT}.json")

ROLE = "arn:aws:iam::000000000000:role/cni"
EDGE = [f"edge-{number:02}" for number in range(12)]
PROXY_LATER = ["v1.33.1-eksbuild.2", "v1.33.1-eksbuild.3"]


def live_through_two_months(bot):
    """Leaves archived, failed, proposed and unfinished work, and one message that is owed."""
    accounts = Response.json({"Accounts": [{"Id": "000000000000", "State": "ACTIVE"}]})
    bot.deployment.endpoints["organizations"] = bot.enter_context(Server(lambda _: accounts)).url
    bot.github.add_repository(
        "acme/infra", {"a.tf": f'v = "{CNI[0]}" # eksbot: staging cni'.encode()}
    )
    bot.cluster("prod-eu").install("vpc-cni", CNI[0], role=ROLE, configuration='{"env": {}}')
    bot.cluster("dev-a").addons["vpc-cni"].outcomes = ["fail"]
    bot.cluster("staging-a", addons={"coredns": DNS_NEXT})
    bot.cluster("test-a", addons={"coredns": DNS_NEXT})
    for name in EDGE:
        bot.eks.add_cluster(name, tags={"env": "edge"}, addons={"kube-proxy": PROXY})
    publish_sample_advisories(bot)
    environments = {name: environment(name) for name in ("dev", "test")}
    environments["staging"] = environment("staging", apply="pull-request", repository="acme/infra")
    environments["prod"] = environment("prod", approvals=2)
    environments["edge"] = environment("edge", max_parallel=6)
    bot.eks.release("coredns", DNS_NEXT, ["1.34"])
    bot.polls_images = True
    teams = {"platform": team(image_alerts=True)}
    bot.start(accounts="organization", environments=environments, teams=teams, advisories="on")
    bot.release("coredns", DNS_NEXT)
    for label, user in (("Approve dev", BEN), ("Approve prod", BEN), ("Approve prod", "UANA")):
        bot.press(bot.card, label, user)
    roll_out_to_the_edge(bot, PROXY_LATER[0])
    bot.minutes(45)
    bot.tick(POLL)
    bot.tick(50 * DAY)
    roll_out_to_the_edge(bot, PROXY_LATER[1])
    bot.minutes(12)
    bot.say("freeze edge 45m so that the rest of it waits")
    bot.minutes(6)
    bot.say(f"block coredns {DNS} drops queries")
    bot.say("freeze test 30d audit")
    bot.release("vpc-cni", *CNI[1:3])
    bot.press(bot.card, "Approve dev")
    bot.minutes(3)
    bot.tick(POLL)
    # Its failure is on the card by now, so these approvals cover it.
    for label, user in (("Approve staging", BEN), ("Approve prod", BEN), ("Approve prod", "UANA")):
        bot.press(bot.card, label, user)
    bot.slack.fail("chat.update", "500", times=None)
    bot.minutes(3)


def roll_out_to_the_edge(bot, version):
    bot.release("kube-proxy", version)
    bot.press(bot.card, "Approve edge")


def dump_of(bot):
    kept = ("arn", "version", "status", "issues", "role", "configuration")
    return {
        "now": bot.clock.now().isoformat(),
        "settings": bot.settings,
        "catalogue": bot.eks.catalogue("us-east-1"),
        "clusters": {
            cluster.name: {
                name: {key: getattr(addon, key) for key in kept}
                for name, addon in cluster.addons.items()
            }
            for cluster in bot.eks.clusters
        },
        "items": [item for _, item in sorted(table_of(bot).items())],
        "samples": [encode(sample_of(kind)) for kind in PLACES],
    }


def text_of(dump):
    """JSON with one item a line."""

    def line(value):
        return json.dumps(value, default=lambda raw: base64.b64encode(raw).decode())

    def lines(value):
        return "[\n" + ",\n".join(map(line, value)) + "\n]" if type(value) is list else line(value)

    return "{\n" + ",\n".join(f'"{key}": {lines(value)}' for key, value in dump.items()) + "\n}\n"


def main():
    if CURRENT.name in RELEASED:
        raise SystemExit(f"{CURRENT.name} was released, and must stay. Give CURRENT a new name.")
    forget_real_credentials()
    logging.disable(logging.WARNING)
    with Bot() as bot:
        live_through_two_months(bot)
        bot.check_nothing_went_wrong()
        CURRENT.write_text(text_of(dump_of(bot)))
    print(f"Wrote {CURRENT}")


if __name__ == "__main__":
    main()
