import pytest

from bot.domain.rollout.history import History
from bot.domain.rollout.runs import Phase
from tests.domain.rollout.samples import DAY, HOUR, NEW, NEWER, NOW, OLD, change, run


def moved(start, *path, days_ago=0, phase=Phase.DONE, **facts):
    when = NOW - days_ago * DAY
    known = {"sent": path, "started_at": when, "changed_at": when}
    return run(phase, of=change("prod-a", path, start=start), **known | facts)


def test_runs_are_newest_first_and_those_that_never_began_are_left_out():
    first, second = moved(OLD, NEW, days_ago=2, approved_in="prod"), moved(NEW, NEWER, days_ago=1)
    check, waiting = moved(NEWER, NEWER, sent=()), moved(OLD, NEW, sent=(), started_at=None)

    history = History([second, waiting, check, first])

    assert history.runs == [check, second, first]
    assert (history.last, history.last_sent, history.last_approved) == (check, second, first)


STOPPED_HALFWAY = moved(OLD, NEW, NEWER, days_ago=1, phase=Phase.FAILED, sent=(NEW,))

# The runs; the version that is installed; where it goes back to.
WAYS_BACK = {
    "no run": ([], NEW, None),
    "one step": ([moved(OLD, NEW)], NEW, OLD),
    "installed by hand since": ([moved(OLD, NEW)], NEWER, None),
    "a whole path": ([moved(OLD, NEW, NEWER)], NEWER, OLD),
    "half of a path": ([STOPPED_HALFWAY], NEW, OLD),
    "two upgrades": ([moved(OLD, NEW, days_ago=1), moved(NEW, NEWER)], NEWER, NEW),
    "a path that was resumed": (
        [STOPPED_HALFWAY, moved(NEW, NEW, NEWER, sent=(NEWER,))],
        NEWER,
        OLD,
    ),
    "a path that was resumed after an upgrade by hand": ([moved(NEW, NEW, NEWER)], NEWER, NEW),
    "the same version, sent again": ([moved(OLD, NEW, days_ago=1), moved(NEW, NEW)], NEW, OLD),
    "a rollback that stopped on its way": ([moved(NEWER, NEW, OLD, sent=(NEW,))], NEW, OLD),
}


@pytest.mark.parametrize(("runs", "installed", "expected"), WAYS_BACK.values(), ids=WAYS_BACK)
def test_the_way_back_is_to_before_the_whole_upgrade(runs, installed, expected):
    assert History(runs).way_back_from(installed) == expected


@pytest.mark.parametrize(
    ("phase", "read_at", "is_newer"),
    [
        (Phase.DONE, NOW + HOUR, False),
        (Phase.DONE, NOW, True),
        (Phase.DONE, None, True),
        (Phase.BAKING, NOW + HOUR, True),
        (Phase.PROPOSED, NOW - HOUR, False),
    ],
)
def test_a_read_may_have_missed_a_step_that_had_not_ended_when_it_began(phase, read_at, is_newer):
    assert History([moved(OLD, NEW, phase=phase)]).is_newer_than(read_at) is is_newer


@pytest.mark.parametrize(("failures", "kept"), [(0, 1), (1, 2), (4, 3)])
def test_the_runs_back_to_a_whole_upgrade_the_last_and_the_last_approval_are_needed(failures, kept):
    check, approved = moved(NEW, NEW, sent=()), moved(OLD, NEW, days_ago=9, approved_in="prod")
    phases = [Phase.FAILED] * failures + [Phase.DONE] * 2
    sends = [moved(OLD, NEW, days_ago=days, phase=each) for days, each in enumerate(phases, 1)]

    assert set(History([check, *sends, approved]).needed) == {check, *sends[:kept], approved}
