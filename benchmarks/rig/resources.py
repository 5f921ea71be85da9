"""What the synthesized stack holds that is billed."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec import Struct

from benchmarks.results import CannotRun
from bot.config.model import Config
from infra.bundle import Bundle


class Resources(Struct, frozen=True):
    megabytes: dict[str, int]  # By function.
    standard_queues: int  # Those that Lambda polls.
    fifo_queues: int
    alarms: int
    metrics: int
    secrets: int
    log_days: int


def read_resources(config: Config, bundle: Bundle, out: Path) -> Resources:
    try:
        from infra.stack import synthesize  # Starts Node.js, which no other row needs.
    except FileNotFoundError:
        raise CannotRun("the bill is read from the stack, and CDK needs Node.js.") from None
    synthesize(config, bundle, {}, out)
    everything = json.loads((out / "eksbot.template.json").read_bytes())["Resources"]
    of: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for resource in everything.values():
        of[resource["Type"].removeprefix("AWS::")].append(resource.get("Properties", {}))
    polled = (m["EventSourceArn"]["Fn::GetAtt"][0] for m in of["Lambda::EventSourceMapping"])
    fifo = [bool(everything[queue]["Properties"].get("FifoQueue")) for queue in polled]
    alarms = of["CloudWatch::Alarm"]
    return Resources(
        megabytes={f["Handler"].split(".")[1]: f["MemorySize"] for f in of["Lambda::Function"]},
        standard_queues=fifo.count(False),
        fifo_queues=fifo.count(True),
        alarms=len(alarms),
        metrics=len({a["MetricName"] for a in alarms if not a["Namespace"].startswith("AWS/")}),
        secrets=len(of["SecretsManager::Secret"]),
        log_days=max(group["RetentionInDays"] for group in of["Logs::LogGroup"]),
    )
