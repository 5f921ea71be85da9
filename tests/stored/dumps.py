"""Puts a dump back: its table, and the simulated services as they were."""

import base64
import gzip
import json
import zlib
from datetime import datetime, timedelta
from pathlib import Path

from bot.adapters.store.migration import stages
from sandbox.services.github.hub import SimPull
from sandbox.services.slack import SimMessage
from tests.support.bot import CNI
from tests.support.values import assign

FIRST, SECOND, BUSY = "format-1.json", "format-2.json", "busy-format-2.json.gz"


def read(name):
    raw = Path(__file__).with_name(name).read_bytes()
    dump = {"samples": []} | json.loads(gzip.decompress(raw) if name.endswith(".gz") else raw)
    for item in dump["items"] + dump["samples"]:
        if "body" in item:
            item["body"]["B"] = base64.b64decode(item["body"]["B"])
    return dump


def json_of(item, items):
    """From the documented layouts alone."""
    text = zlib.decompress(item["body"]["B"])
    if "pages" in item:
        prefix = f"page#{item['pages']['S']}#"
        pages = (each["body"]["B"] for each in items if each["sk"]["S"].startswith(prefix))
        base = zlib.decompress(b"".join(pages))
        text = b"".join(p.encode() if type(p) is str else base[slice(*p)] for p in json.loads(text))
    return json.loads(text)


def records(dump, prefix):
    items = dump["items"]
    return [json_of(item, items) for item in items if item["sk"]["S"].startswith(f"{prefix}#")]


def edit(dump, prefix, change, **having):
    """Changes the one record of that kind which has these fields, as its release might have."""
    items = dump["items"]
    of_kind = (item for item in items if item["sk"]["S"].startswith(f"{prefix}#"))
    [item] = [each for each in of_kind if having.items() <= json_of(each, items).items()]
    change(record := json_of(item, items))
    item.pop("pages", None)
    item |= {"v": {"N": "1"}, "body": {"B": zlib.compress(json.dumps(record).encode())}}
    return item


def table_of(bot):
    scan = bot.deployment.session.client("dynamodb").get_paginator("scan")
    pages = scan.paginate(TableName=bot.deployment.name)
    return {(i["pk"]["S"], i["sk"]["S"]): i for page in pages for i in page["Items"]}


def put_items(bot, items):
    """Leaves the table with these items and no others."""
    dynamodb, table = bot.deployment.session.client("dynamodb"), bot.deployment.name
    for item in table_of(bot).values():
        dynamodb.delete_item(TableName=table, Key={"pk": item["pk"], "sk": item["sk"]})
    for item in items:
        dynamodb.put_item(TableName=table, Item=item)


def restore(bot, dump):
    """`dump` is one that was read, or its name."""
    dump = read(dump) if isinstance(dump, str) else dump
    put_items(bot, dump["items"])
    bot.clock.advance((datetime.fromisoformat(dump["now"]) - bot.clock.now()).total_seconds())
    bot.eks.set_catalogue(dump["catalogue"])
    clusters = {}
    for name, addons in dump["clusters"].items():
        versions = {addon: state["version"] for addon, state in addons.items()}
        tags = {"env": name.partition("-")[0]}
        clusters[name] = bot.eks.add_cluster(name, tags=tags, addons=versions)
        for addon, state in addons.items():
            assign(clusters[name].addons[addon], **_with_times(state))
    bot.configure(**dump["settings"] | {"accounts": ["000000000000"]})
    for update in map(_with_times, dump.get("updates", ())):
        if update["status"] == "InProgress":
            _start_again(bot, clusters[update["cluster"]], update)
    bot.forget_updates()
    if "pull" in dump:
        _restore_github(bot, dump["branches"], SimPull(**_with_times(dump["pull"])))
    else:
        _make_up_the_pull_request(bot, dump)
    for message in (SimMessage(**fields) for fields in dump.get("messages", ())):
        log = bot.slack.channels[message.channel].log
        log[message.ts] = message
        if message.thread_ts:
            log[message.thread_ts].replies.append(message)
    return dump


def migrate(bot):
    """Only the migration, with no pass of the notifier after it."""
    wiring = bot.deployment.wiring("notifier")
    assert stages.migrate(wiring.requests, wiring.ctx, bot.clock.now() + timedelta(minutes=2))


def _start_again(bot, cluster, update):
    began, addon = update["started_at"], cluster.addons[update["addon"]]
    started = bot.eks.history.start(
        cluster, addon, update["body"], began, update["ends_at"] - began
    )
    started.id = update["id"]


def _restore_github(bot, branches, pull):
    files = {
        name: {p: text.encode() for p, text in each.items()} for name, each in branches.items()
    }
    bot.github.add_repository(pull.repository, files[pull.base], pull.base)
    bot.github.push(pull.repository, pull.head, files[pull.head])
    bot.github.pulls.append(pull)


def _make_up_the_pull_request(bot, dump):
    """As `write_dump` had it, for a dump that has nothing of GitHub."""
    [proposal] = [plan["proposal"] for plan in records(dump, "plan") if plan["proposal"]]
    head, pin = proposal["branch"], 'v = "{}" # eksbot: staging cni'.format
    pull = SimPull(
        proposal["repository"], proposal["number"], head, "main", "", "", bot.clock.now()
    )
    _restore_github(bot, {"main": {"a.tf": pin(CNI[0])}, head: {"a.tf": pin(CNI[1])}}, pull)


def _with_times(fields):
    return {
        name: datetime.fromisoformat(value) if value and name.endswith("_at") else value
        for name, value in fields.items()
    }
