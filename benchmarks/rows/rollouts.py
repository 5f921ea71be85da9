"""A whole rollout's writes and longest invocation, from the release to the card in the archive."""

import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime

from benchmarks.results import Results, Row, at_most, check
from benchmarks.rig.bench import Bench
from benchmarks.rig.channel import Channel, buttons
from benchmarks.rig.fleets import CHANNEL, USER
from benchmarks.rig.meter import WRITE_UNITS
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan, Status
from infra.sizes import A_WHOLE_CPU, MEGABYTES, TIMEOUTS
from lambdas.wiring import Event

_MANY, _FEW, _AT_ONCE = 300, 30, 10
_OLD, _NEW = "v1.12.4-eksbuild.1", "v1.12.4-eksbuild.2"
_MINUTE, _MINUTES_A_POLL, _DAY = 60, 15, 86_400


def measure(_: Bench, results: Results) -> None:
    (many, longest), (few, _longest) = _cost(_MANY), _cost(_FEW)
    what = f"a rollout of {_MANY} clusters, {_AT_ONCE} at a time"
    beside = f"{few:,}, a rollout of {_FEW}"
    results.rows.append(Row(f"{what}: write units", f"{many:,}", beside, f"{many / few:.1f}×"))
    for function in ("upgrader", "notifier"):
        row = f"{what}: most CPU in one {function} invocation, at Lambda's share"
        seconds = longest[function] * A_WHOLE_CPU / MEGABYTES[function]
        timeout = TIMEOUTS[function].total_seconds()
        results.rows.append(at_most(row, seconds, "its timeout", timeout, 0.25))


def _cost(clusters: int) -> tuple[int, dict[str, float]]:
    """The write units, and each function's most CPU time in one invocation."""
    longest: dict[str, float] = {}

    def timed(function: str, run: Callable[[], Event]) -> Event:
        began = time.process_time()
        result = run()
        longest[function] = max(longest.get(function, 0), time.process_time() - began)
        return result

    with Channel(datetime(2026, 3, 2, tzinfo=UTC)) as world:
        world.eks.release("coredns", _OLD, ["1.33"])
        for number in range(clusters):
            name, tags = f"prod-{number:03}", {"env": "prod"}
            world.eks.add_cluster(name, kubernetes="1.33", tags=tags, addons={"coredns": _OLD})
        prod = {"match": {"tags": {"env": "prod"}}, "apply": "api", "max_parallel": _AT_ONCE}
        team = {"channel": CHANNEL, "approvers": USER}
        world.start({"environments": {"prod": prod}, "teams": {"a": team}, "advisories": "off"})
        world.meter.reset()
        world.deployment.around = timed
        _roll_out(world)
        updated = Counter(update.cluster for update in world.eks.updates)
        check(list(updated.values()) == [1] * clusters, "not every cluster had one update")
        world.check_all_went_well()
        return world.meter.counts[WRITE_UNITS], longest


def _roll_out(world: Channel) -> None:
    """Each function runs on its real schedule while the plan does."""
    store = world.deployment.wiring().ctx.store
    world.eks.release("coredns", _NEW, ["1.33"])
    world.tick(_MINUTES_A_POLL * _MINUTE)
    [card] = world.cards()
    world.press(card, buttons(card, "Approve")[0])
    minutes = 0
    while any(plan.status is Status.APPROVED for plan in store.all(Plan)):
        minutes += 1
        check(minutes * _MINUTE < _DAY, "the rollout did not finish")
        world.clock.advance(_MINUTE)
        world.deployment.fire(*([] if minutes % _MINUTES_A_POLL else ["poller"]), "upgrader")
    # Tidying up is part of the cost.
    for days in (0, 46, 1, 2):
        world.tick(days * _DAY + _MINUTE)
    check(not store.all(Card), "the card was not archived")
