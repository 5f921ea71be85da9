"""The first question after an hour in which only the schedules ran, beside the next ones."""

from datetime import timedelta
from itertools import count
from statistics import median

from benchmarks.results import Results, Row, at_most, check, duration, side_by_side
from benchmarks.rig.bench import Bench
from benchmarks.rig.fleets import MINORS, TYPICAL
from benchmarks.rig.function import Function
from benchmarks.rig.stage import Stage
from bot.domain.fleet.snapshot import POLL_INTERVAL
from infra.sizes import SCHEDULES
from sandbox.events import schedule_event

_RUNS = 5
_POLLS = timedelta(hours=1) // POLL_INTERVAL
_MODULES = ("benchmarks.rig.moved_slack", "time_machine", "_time_machine")


def measure(bench: Bench, results: Results) -> None:
    folder, releases = bench.package("moved", _MODULES), count(1)
    warm: list[float] = []

    def first_after_an_hour(release_in_poll: int) -> float:
        """It comes at the worst moment: no warming has seen what the last poll wrote."""
        version = f"v1.{100 + next(releases)}.0-eksbuild.1"
        for poll in range(1, _POLLS + 1):
            _warm_until_poll(stage, slack)
            if poll == release_in_poll:
                stage.eks.release("coredns", version, MINORS)
            if poll == _POLLS:  # The answer's count of clusters is checked, and shows this.
                tags = stage.eks.clusters[0].tags
                tags["env"] = "dev" if tags["env"] == "prod" else "prod"
            stage.tick()
        check(not stage.deployment.errors, f"a function failed: {stage.deployment.errors[:1]}")
        first = stage.answer(slack)
        check(version in first.result["body"], "the answer lacks this hour's release")
        warm.extend(stage.answer(slack).seconds for _ in range(5))
        return first.seconds

    with bench.new_stage(TYPICAL) as stage:
        stage.eks.latency = 0  # No poll is timed.
        stage.tick()
        path = (*stage.path, folder)
        with Function("slack", "moved_slack.handler", path, stage.environ()) as slack:
            stage.answer(slack)
            usual, worst = side_by_side(
                _RUNS, lambda: first_after_an_hour(2), lambda: first_after_an_hour(_POLLS)
            )
    what, beside = "the first question after an idle hour, with the schedule running", median(warm)
    results.rows += [
        at_most(what, usual, "a warm one", beside, 2),
        Row(
            "the same, in the minute after a poll that found a release",
            duration(worst),
            f"{duration(beside)}, a warm one",
            f"{worst / beside:.2f}×",
        ),
    ]


def _warm_until_poll(stage: Stage, slack: Function) -> None:
    interval = SCHEDULES["slack"]
    for _ in range(POLL_INTERVAL // interval):
        stage.clock.advance(interval.total_seconds())
        slack.invoke({"set_clock": stage.clock.now().timestamp()})
        slack.invoke(schedule_event(stage.clock.now()))
