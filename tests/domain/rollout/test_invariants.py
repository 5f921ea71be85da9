"""The rollout's invariants, under any order of events. They are in `tests/support/invariants.py`.

To hunt with more examples: INVARIANT_SEEDS=500 pytest tests/domain/rollout/test_invariants.py
"""

import os
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from bot.app.card_views import CardViews
from bot.domain.rollout import decisions, gates, live_checks, progress, steps
from bot.domain.rollout.progress import Button, ClusterState
from bot.domain.rollout.reasons import Code
from tests.chaos import sabotage
from tests.domain.rollout.rollout_machine import RolloutMachine

pytestmark = pytest.mark.slow

MUST_REACH = {
    *(f"sent: {how}" for how in ("rollback", "after a canary", "after a soak", "after Resume")),
    *(f"sent: {how}" for how in ("from ill health", "with its reply lost")),
    *((button, True) for button in Button),
    "way back tried",
    *(ClusterState.FAILED, ClusterState.UNHEALTHY, ClusterState.ROLLED_BACK, ClusterState.HEALTHY),
    *(Code.CANARY_FIRST, Code.SOAKING, Code.WINDOW_CLOSED, Code.PAUSED, Code.ROLLED_BACK),
    *(Code.HALTED_BY_FAILURE, Code.UNHEALTHY_ELSEWHERE, Code.VERSION_CHANGED),
}


def explore(number, reached, shrink=False):
    """A few examples a seed: from more, Hypothesis mostly makes variations of the first ones."""
    limits = settings(
        max_examples=8,
        stateful_step_count=15,
        phases=[Phase.generate, *([Phase.shrink] if shrink else [])],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )
    run_state_machine_as_test(seed(number)(lambda: RolloutMachine(reached)), settings=limits)


def test_the_invariants_hold_in_every_state_that_matters():
    reached, least = Counter(), int(os.environ.get("INVARIANT_SEEDS", 3))

    # Another version of Hypothesis draws other examples, so further seeds make up what is missing.
    for done, number in enumerate(range(10, least + 40), 1):
        explore(number, reached, shrink=True)
        if not (missing := MUST_REACH - set(+reached)) and done >= least:
            break

    assert not missing


def without_the_window():
    def at_any_hour(_, reasons):
        return gates.Wait(tuple(reasons)) if reasons else gates.Proceed()

    return patch.object(gates, "_with_window", at_any_hour)


def without_the_second_vote():
    voted = decisions.voted

    def hasty(plan, person, policy, now, unfit):
        plan = voted(plan, person, policy, now, unfit)
        return plan if plan.runs else decisions.approved(plan, policy, now)

    return patch.object(decisions, "voted", hasty)


def without_the_check_for_new_illness():
    return patch.object(
        gates, "GATES", tuple(g for g in gates.GATES if g.check is not live_checks.turned_ill)
    )


def without_the_halt_for_a_put_back():
    return patch.object(steps, "_is_put_back", lambda *_: False)


def without_health_in_green():
    cluster = progress._cluster

    def green_if_installed(at, change):
        shown = cluster(at, change)
        on_it = shown.installed and shown.installed.version == change.target
        return replace(shown, state=ClusterState.HEALTHY) if on_it else shown

    return patch.object(progress, "_cluster", green_if_installed)


def without_roll_back():
    return patch.object(CardViews, "_can_roll_back", lambda *_: False)


def without_the_check_before_showing_resume():
    return patch.object(progress, "why_not_resume", lambda _: None)


@pytest.mark.parametrize(
    ("without", "first", "invariant"),
    [
        (sabotage.without_the_canary_after_resume, 3, "canary|spreading"),
        (sabotage.without_the_soak_that_was_shown, 6, "soak"),
        (sabotage.without_the_end_of_what_is_rolled_back, 2, "no return"),
        (without_the_window, 6, "window"),
        (without_the_second_vote, 1, "quorum"),
        (without_the_check_for_new_illness, 4, "health"),
        (without_the_halt_for_a_put_back, 1, "put back"),
        (without_health_in_green, 1, "green"),
        (without_roll_back, 1, "way back"),
        (without_the_check_before_showing_resume, 1, "buttons"),
    ],
)
def test_a_missing_rule_is_caught(without, first, invariant):
    def explore_until_it_fails():
        for number in range(first, first + 60):
            print(f"trying seed {number}")  # With -rP, the last is the one to put in the table.
            explore(number, Counter())

    with without(), pytest.raises(AssertionError, match=f"^({invariant}): "):
        explore_until_it_fails()
