import pytest

from bot.domain.fleet.health import AddonState
from bot.domain.rollout.plans import Status
from bot.domain.rollout.progress import Button, ClusterState, PlanState, progress_of
from bot.domain.rollout.runs import OVER, Phase
from tests.domain.rollout.samples import (
    ANA,
    BEN,
    MINUTE,
    NEW,
    NEWER,
    NOW,
    OLD,
    A,
    cluster,
    denied,
    halt,
    plan,
    run,
    situation,
)

UNDONE = {"setbacks": (halt("prod-a", rolled_back=True),)}
UPDATE_FAILED = AddonState(OLD, "UPDATE_FAILED")
BACK, RESUME, CANCEL = Button.ROLL_BACK, Button.RESUME, Button.CANCEL


def progress(its_run, polled, error=None, of=None, **controls):
    status = Status.ENDED if its_run.phase in OVER else Status.APPROVED
    made = plan([A], {"prod-a": its_run}, status=status, **of or {})
    at = situation(made, [cluster("prod-a", polled, error=error)], **controls)
    return progress_of(at, lambda _: True)


DONE = run(Phase.DONE, NEW, took_effect=True)
GIVEN_UP = run(Phase.CANCELLED, denied(NEW), failed=True)

CASES = {
    "done": (progress(DONE, NEW), "HEALTHY", "DONE", [BACK]),
    "done since the last poll": (
        progress(run(Phase.DONE, NEW, seen_at=NOW + MINUTE), OLD),
        "HEALTHY",
        "DONE",
        [BACK],
    ),
    "done, and degraded since": (progress(DONE, denied(NEW)), "UNHEALTHY", "UNHEALTHY", [BACK]),
    "done, and unreadable since": (progress(DONE, NEW, "denied"), "UNSEEN", "ENDED", [BACK]),
    "done, and as ill as before": (
        progress(run(Phase.DONE, denied(NEW), started_ill=denied(OLD)), denied(NEW)),
        "STILL_ILL",
        "ENDED",
        [BACK],
    ),
    "done, and put back by hand": (progress(DONE, OLD), "WENT_BACK", "ENDED", []),
    "done, and upgraded since": (progress(DONE, NEWER), "MOVED_ON", "ENDED", []),
    "done, and rolled back": (progress(DONE, OLD, **UNDONE), "ROLLED_BACK", "ROLLED_BACK", []),
    "updating": (progress(run(Phase.UPDATING, OLD), OLD), "RUNNING", "RUNNING", [BACK, CANCEL]),
    "paused": (
        progress(run(Phase.WAITING, sent=()), OLD, of={"paused_by": ANA}),
        "WAITING",
        "PAUSED",
        [RESUME, CANCEL],
    ),
    "failed on the new version": (
        progress(run(Phase.FAILED, denied(NEW)), denied(NEW)),
        "FAILED",
        "HALTED",
        [BACK, RESUME, CANCEL],
    ),
    "failed on the old version": (
        progress(run(Phase.FAILED, UPDATE_FAILED), UPDATE_FAILED),
        "FAILED",
        "HALTED",
        [RESUME, CANCEL],
    ),
    "failed, and resumed": (
        progress(run(Phase.WAITING, denied(NEW), attempt=1), denied(NEW)),
        "UNHEALTHY",
        "WAITING",
        [BACK, CANCEL],
    ),
    "failed, and cancelled": (progress(GIVEN_UP, denied(NEW)), "UNHEALTHY", "UNHEALTHY", [BACK]),
    "failed, cancelled, and healed": (progress(GIVEN_UP, NEW), "HEALTHY", "ENDED", [BACK]),
    "failed on the old version, resumed, and cancelled": (
        progress(run(Phase.CANCELLED, UPDATE_FAILED, attempt=1), UPDATE_FAILED),
        "UNHEALTHY",
        "UNHEALTHY",
        [],
    ),
    "cancelled before it landed": (progress(run(Phase.CANCELLED), OLD), "STOPPED", "ENDED", []),
    "landed after a cancel": (progress(run(Phase.CANCELLED), NEW), "HEALTHY", "ENDED", [BACK]),
}


@pytest.mark.parametrize(("found", "state", "plan_state", "buttons"), CASES.values(), ids=CASES)
def test_a_cluster_has_one_state_from_its_run_and_what_is_installed(
    found, state, plan_state, buttons
):
    assert (found.clusters[0].state, found.state) == (ClusterState[state], PlanState[plan_state])
    assert list(found.buttons) == buttons


def test_a_cluster_is_changed_once_something_that_was_sent_has_been_seen_on_it():
    assert not progress(run(Phase.CANCELLED, OLD), OLD).clusters[0].changed
    assert progress(run(Phase.CANCELLED, OLD), NEW).clusters[0].changed
    assert progress(DONE, OLD).clusters[0].changed


def test_a_rollback_names_who_approved_it_and_leaves_nothing_to_resume():
    assert progress(DONE, OLD, **UNDONE).clusters[0].rolled_back_by == (BEN,)
    assert RESUME not in progress(run(Phase.FAILED, denied(NEW)), denied(NEW), **UNDONE).buttons
