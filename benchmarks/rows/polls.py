"""A poll: its calls and writes, and its time and memory at 1,000 clusters."""

from collections import Counter
from math import ceil

from benchmarks.results import Results, Row, at_most, memory, side_by_side
from benchmarks.rig.bench import Bench
from benchmarks.rig.fleets import A_TENTH, LARGE, ONE_SCOPE, TYPICAL
from benchmarks.rig.stage import Stage
from bot.app.records.images import repository_names
from bot.app.timing import NOTIFIER_TIMEOUT, POLLER_TIMEOUT
from bot.domain.fleet.snapshot import POLL_INTERVAL
from bot.domain.readiness.facts import FACTS_INTERVAL

_PAGE = 100  # The most that EKS lists in a reply.
_BEATS = ("beat", "image-beat")
_MOST_MEGABYTES = 256
_OVER_THE_FLOOR = 1.05


def measure_calls(bench: Bench, results: Results) -> None:
    with bench.new_stage(TYPICAL) as stage, stage.workers(metered=True) as workers:
        stage.poll(workers)
        # A version's defaults are read once, and not with each cycle of readiness reads.
        first = stage.eks.count() - stage.eks.count("DescribeAddonConfiguration")
        stage.poll(workers)  # Not yet quiet: the notifier now sees the readiness reads.
        stage.poll(workers)
    calls, floor = stage.eks.count(), _floor(stage)
    readiness, cycles = first - calls, FACTS_INTERVAL // POLL_INTERVAL
    average = calls + readiness / cycles
    beside, target = f"{floor}, the floor", f"≤ {_OVER_THE_FLOOR}×"
    with_readiness = f"the same on average, with {readiness} readiness reads every {cycles} polls"
    results.rows += [
        Row(
            what,
            f"{n:.0f}",
            beside,
            f"{n / floor:.2f}×",
            target,
            n <= floor * _OVER_THE_FLOOR,
        )
        for what, n in (
            (f"EKS calls in a poll, {TYPICAL.clusters} clusters", calls),
            (with_readiness, average),
        )
    ]
    results.rows += _quiet(stage)


def _floor(stage: Stage) -> int:
    scopes, eks = stage.shape.scopes, stage.eks
    listings = sum(max(1, ceil(len(eks.in_scope(*scope)) / _PAGE)) for scope in scopes)
    catalogues = sum(ceil(len(eks.listed(region)) / _PAGE) for region in stage.shape.regions)
    return listings + catalogues + sum(2 + len(cluster.addons) for cluster in eks.clusters)


def _quiet(stage: Stage) -> list[Row]:
    what, written = "a poll in which nothing changed", Counter(stage.meter.written)
    slack, shape = stage.slack.count(), stage.shape
    heartbeats, total = sum(written[kind] for kind in _BEATS), written.total()
    sources = {
        "scopes": len(shape.scopes),
        "catalogues": len(shape.regions),
        "image repositories": len(repository_names(stage.ctx.config)),
    }
    return [
        Row(f"{what}: Slack calls", str(slack), target="0", met=not slack),
        Row(
            f"{what}: writes other than heartbeats",
            ", ".join(f"{written[kind]} {kind}" for kind in written if kind not in _BEATS) or "0",
            target="0",
            met=total == heartbeats,
        ),
        Row(
            f"{what}: heartbeats",
            str(heartbeats),
            ", ".join(f"{count} {name}" for name, count in sources.items()),
            f"{heartbeats / sum(sources.values()):.2f}×",
            "one a source",
            heartbeats == sum(sources.values()),
        ),
    ]


def measure_large(bench: Bench, results: Results) -> None:
    cycles = [bench.first_poll(LARGE)]
    bench.first_poll(A_TENTH)

    def large() -> float:
        cycles.append(bench.poll_again(LARGE))
        return cycles[-1].seconds

    whole, tenth = side_by_side(3, large, lambda: bench.poll_again(A_TENTH).seconds)
    peak = max(invoked.peak_megabytes for each in cycles for invoked in each.invocations)
    what = (
        f"a poll of {LARGE.clusters:,} clusters in "
        f"{LARGE.account_count} accounts × {LARGE.region_count} regions"
    )
    results.rows += [
        at_most(what, whole, "a tenth of that fleet", tenth, 11),
        memory(f"{what}: peak memory of any function", peak, _MOST_MEGABYTES),
    ]


def measure_one_scope(bench: Bench, results: Results) -> None:
    """The first poll, which is the slowest: it starts cold, and writes everything."""
    invocations = bench.first_poll(ONE_SCOPE).invocations
    what = f"first poll of {ONE_SCOPE.clusters:,} clusters in one account and region"
    for function, timeout in (("poller", POLLER_TIMEOUT), ("notifier", NOTIFIER_TIMEOUT)):
        longest = max(each.seconds for each in invocations if each.function == function)
        row = f"{what}: longest {function} invocation"
        results.rows.append(at_most(row, longest, "its timeout", timeout.total_seconds(), 0.25))
    peak = max(invoked.peak_megabytes for invoked in invocations)
    results.rows.append(memory(f"{what}: peak memory of any function", peak, _MOST_MEGABYTES))
