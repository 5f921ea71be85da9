from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.fleet.snapshot import Heartbeat
from bot.domain.read_problems import ReadCode, ReadProblem

NOW = datetime(2026, 9, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("age", "more"),
    [
        (timedelta(minutes=119), timedelta(seconds=59)),
        (timedelta(hours=2), timedelta(minutes=59)),
        (timedelta(days=2), timedelta(hours=23)),
    ],
)
def test_sources_that_stopped_at_about_the_same_time_have_one_problem(age, more):
    problems = {Heartbeat("a", read_at=NOW - each).problem(NOW) for each in (age, age + more)}
    assert problems == {ReadProblem(ReadCode.STALE, age=age)}
