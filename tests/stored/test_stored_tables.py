"""What any release stored must open, whole, in this one."""

import base64
import json
import zlib
from datetime import datetime
from pathlib import Path

import msgspec
import pytest
from bot.adapters.store.pages import Pages

from bot.adapters.store.items import FORMAT, PLACES, decode
from bot.adapters.store.requests import TableRequests
from bot.app.ports import NewerFormat
from bot.app.records.fleet import load_assessment
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan
from bot.domain.versions.advice import State
from sandbox.services.slack.blocks import nodes
from tests.stored.write_dump import CURRENT, EDGE, PROXY_LATER, RELEASED
from tests.support.bot import CHANNEL, CNI, DNS, DNS_NEXT, POLL

DUMPS = sorted(Path(__file__).parent.glob("format-*.json"))
REWRITE = "Run `python -m tests.stored.write_dump`, and commit the dump."
# Entries once stored these. They are derived now.
DROPPED_FROM_ENTRIES = {
    *("path", "notes", "is_default", "overshot", "managed", "role", "route", "obstacle"),
    *("adopt_at", "pod_identity", "longer_build"),
}


def read(path):
    dump = {"samples": []} | json.loads(path.read_text())
    for item in dump["items"] + dump["samples"]:
        if "body" in item:
            item["body"]["B"] = base64.b64decode(item["body"]["B"])
    return dump


def records_in(dump):
    """Each record's item and its JSON, worked out from the documented layout alone."""
    for item in dump["items"] + dump["samples"]:
        if item["pk"]["S"] == "pages":
            continue
        text = zlib.decompress(item["body"]["B"])
        if "pages" in item:
            prefix = f"page#{item['pages']['S']}#"
            pages = (i["body"]["B"] for i in dump["items"] if i["sk"]["S"].startswith(prefix))
            base = zlib.decompress(b"".join(pages))
            parts = json.loads(text)
            text = b"".join(p.encode() if type(p) is str else base[slice(*p)] for p in parts)
        yield item, json.loads(text)


def holds(now, then):
    """Whether every stored value is still there. A later release may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        is_set = all(isinstance(value, str) for value in then)
        pairs = (
            zip(sorted(now), sorted(then), strict=True) if is_set else zip(now, then, strict=True)
        )
        return all(holds(*pair) for pair in pairs)
    return now == then


def test_this_release_has_a_dump_with_every_kind_of_item():
    assert CURRENT.exists(), REWRITE
    dump = read(CURRENT)
    prefixes = {item["sk"]["S"].partition("#")[0] for item in dump["items"] + dump["samples"]}

    assert prefixes == {"page", "check", *(place.prefix for place in PLACES.values())}, REWRITE
    assert {"plans", "archive#plans"} <= {i["pk"]["S"] for i in dump["items"] if "pages" in i}


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_every_stored_field_is_read_back(bot, path):
    dump = restore(bot, path)
    deployment = bot.deployment
    requests = TableRequests(deployment.session.client("dynamodb"), deployment.name)
    pages = Pages(requests, bot.clock)

    for item, stored in records_in(dump):
        record = decode(item, pages.json_of)
        now = json.loads(msgspec.json.encode(record))
        for entry in stored["entries"] if isinstance(record, Card) else ():
            for name in DROPPED_FROM_ENTRIES:
                entry.pop(name, None)
        advice = "" if path.name in RELEASED else f"If that is meant: {REWRITE}"
        assert holds(now, stored), f"{item['sk']['S']} has lost a field or a value. {advice}"


def restore(bot, path):
    dump, dynamodb = read(path), bot.deployment.session.client("dynamodb")
    for item in dump["items"]:
        dynamodb.put_item(TableName=bot.deployment.name, Item=item)
    bot.clock.advance((datetime.fromisoformat(dump["now"]) - bot.clock.now()).total_seconds())
    bot.eks.set_catalogue(dump["catalogue"])
    for name, addons in dump["clusters"].items():
        versions = {addon: state["version"] for addon, state in addons.items()}
        cluster = bot.eks.add_cluster(name, tags={"env": name.partition("-")[0]}, addons=versions)
        for addon, state in addons.items():
            vars(cluster.addons[addon]).update(state)
    bot.configure(**dump["settings"] | {"accounts": ["000000000000"]})

    return dump


@pytest.mark.slow
@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_its_open_upgrades_are_carried_to_the_end_and_nothing_is_told_again(bot, path):
    clusters, target = restore(bot, path)["clusters"], PROXY_LATER[1]
    edge = [name for name in clusters if name in EDGE]
    behind = [(name, target) for name in edge if clusters[name]["kube-proxy"]["version"] != target]

    bot.minutes(30, each=5)
    bot.tick(POLL)

    assert sorted(bot.updates) == [*behind, ("prod-eu", CNI[2])]
    assert 0 < len(behind) < len(edge) or not edge
    [cni] = [update for update in bot.eks.updates if update.addon == "vpc-cni"]
    assert cni.body["serviceAccountRoleArn"].endswith("role/cni")
    running = {plan.environment for plan in bot.store.all(Plan) if plan.unfinished}
    assert running.isdisjoint({"edge", "prod"})
    assert bot.cards() == []
    installed = bot.say("installed prod-eu vpc-cni")
    assert [version for version in CNI if version in installed] == [CNI[2]]
    assessment = load_assessment(bot.deployment.wiring().ctx)
    [prod_eu] = [cluster for cluster in assessment.fleet.clusters if cluster.name == "prod-eu"]
    assert assessment.finding(prod_eu, "vpc-cni").advice.state is State.CURRENT
    assert "drops queries" in bot.say("status")
    assert DNS_NEXT in bot.say("history dev")


def posted_controls(dump):
    """Each button and menu choice of the dump's cards, by its label and value."""
    posts = (decode(item) for item in dump["items"] if item["sk"]["S"].startswith("post#"))
    for node in nodes([json.loads(post.body)["blocks"] for post in posts]):
        for each in node.get("options", [node]) if "action_id" in node else ():
            yield each["text"]["text"], node["action_id"], each["value"]


# The label, the start of the value, and the audit line that the press must leave.
PRESSES = [
    ("Approve test (1)", "975a", "vote"),
    ("Resume", "05aa", "resume"),
    ("Cancel", "0c80", "cancel"),
    ("Roll back", "0c80", "pause"),
    ("Roll back", "cfab", "request"),  # On a card that was archived.
    ("Snooze for a day", "snooze-day", "snooze"),
    ("Skip this version", "skip", "refusal"),  # Its rollouts are running.
    ("Details", "e58d", None),
    ("Commands", "commands", None),
]


@pytest.mark.parametrize(("label", "value", "action"), PRESSES)
def test_a_button_that_the_first_release_posted_still_works(bot, label, value, action):
    dump = restore(bot, DUMPS[0])
    [button] = [
        {"type": "button", "action_id": id, "value": each, "text": {"text": text}}
        for text, id, each in posted_controls(dump)
        if text == label and each.startswith(value)
    ]
    bot.say(f"unblock coredns {DNS}")  # It is where the archived card would roll back to.
    before = len(bot.audit(action))

    reply = bot.press(bot.slack.post(bot.slack.channels[CHANNEL], "a card", []), button)

    assert len(bot.audit(action)) > before if action else "prod-eu" in reply, reply


def test_an_item_from_a_newer_format_is_refused_and_left_as_it_is(bot):
    bot.cluster("prod-eu")
    bot.start()
    dynamodb, table = bot.deployment.session.client("dynamodb"), bot.deployment.name
    key = {"pk": {"S": "fleet"}, "sk": {"S": "catalogue#us-east-1#"}}
    newer = dynamodb.get_item(TableName=table, Key=key)["Item"] | {"v": {"N": str(FORMAT + 1)}}
    dynamodb.put_item(TableName=table, Item=newer)

    bot.release("coredns", DNS_NEXT)

    with pytest.raises(NewerFormat) as refusal:
        decode(newer)
    assert str(refusal.value) in bot.say("addons")
    assert dynamodb.get_item(TableName=table, Key=key)["Item"] == newer
    assert bot.deployment.errors
    assert all("NewerFormat" in str(error) for error in bot.deployment.errors)
    bot.deployment.errors.clear()
