"""A release that is news for every cluster, in a fleet at the limit and in a tenth of it."""

from collections.abc import Generator

from msgspec.structs import replace

from benchmarks.results import Results, at_most, check, memory, side_by_side
from benchmarks.rig.bench import Bench
from benchmarks.rig.fleets import MINORS, Shape
from benchmarks.rig.function import Invoked
from benchmarks.rig.stored_fleet import StoredScopes
from bot.app.wording.phrases import count
from bot.domain.rollout.plans import Plan, Status
from infra.sizes import MEGABYTES, TIMEOUTS

_RUNS = 3
_LARGE, _A_TENTH = Shape(10_000, 50, 4, soaks=True), Shape(1000, 5, 4, soaks=True)


def measure(bench: Bench, results: Results) -> None:
    for teams in (1, 200):
        invocations: list[Invoked] = []
        large = _releases(bench, replace(_LARGE, teams=teams), invocations)
        tenth = _releases(bench, replace(_A_TENTH, teams=teams), [])
        whole, part = side_by_side(_RUNS, large.__next__, tenth.__next__)
        large.close()
        tenth.close()
        slowest = max(invocations, key=lambda each: each.seconds_on_lambda / _timeout(each))
        what = f"a release, {_LARGE.clusters:,} clusters in {count(teams, 'team')}"
        longest = f"{what}: longest invocation ({slowest.function}), at Lambda's CPU share"
        peak = max(each.peak_megabytes for each in invocations)
        results.rows += [
            at_most(f"{what}: CPU", whole, f"{_A_TENTH.clusters:,} clusters", part, 11),
            at_most(longest, slowest.seconds_on_lambda, "its timeout", _timeout(slowest), 0.5),
            memory(f"{what}: peak memory of any function", peak, MEGABYTES["notifier"]),
        ]


def _releases(
    bench: Bench, shape: Shape, invocations: list[Invoked]
) -> Generator[float, None, None]:
    """The CPU time of all functions for each release, from the schedule to the last card."""
    with (
        bench.new_stage(shape) as stage,
        stage.workers(in_place_of=StoredScopes(stage).do) as workers,
    ):
        invocations += workers.fire("poller")
        for build in range(1, _RUNS + 1):
            version = f"v1.99.0-eksbuild.{build}"
            stage.eks.release("coredns", version, MINORS)
            done = [*workers.fire("poller"), *workers.fire("upgrader")]
            invocations += done
            offers = (plan for plan in stage.ctx.store.all(Plan) if plan.status is Status.OPEN)
            offered = {c.cluster for plan in offers for c in plan.changes if c.target == version}
            cards = [m for m in stage.slack.messages() if version in m.text]
            check(len(offered) == shape.clusters, f"{len(offered)} clusters are offered {version}")
            check(len(cards) == shape.teams and not stage.slack.refused, "a team lacks its card")
            yield sum(each.cpu_seconds for each in done)


def _timeout(invoked: Invoked) -> float:
    return TIMEOUTS[invoked.function].total_seconds()
