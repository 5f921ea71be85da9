"""The rules of an upgrade hold under any order of events.

To hunt with more examples: INVARIANT_SEEDS=100 pytest tests/domain/rollout/test_invariants.py
"""

import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.chaos.sabotage import without_gates
from tests.domain.rollout.rollout_machine import RolloutMachine

pytestmark = pytest.mark.slow

MUST_REACH = {
    *(f"steps {how}" for how in ("of rollbacks", "after a canary", "after a soak")),
    "steps to a version on hold",
    *(f"holds: {cause}" for cause in ("failed", "rollback_asked", "rollback_approved")),
    *(f"plans ended: {why}" for why in ("on_hold", "step_failed")),
    "deploys of other terms",
}


def explore(number, reached, shrink=False):
    """A few examples a seed: from more, Hypothesis mostly makes variations of the first ones."""
    limits = settings(
        max_examples=4,
        stateful_step_count=12,
        deadline=None,
        database=None,
        phases=[Phase.generate, *([Phase.shrink] if shrink else [])],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )
    run_state_machine_as_test(seed(number)(lambda: RolloutMachine(reached)), settings=limits)


def test_the_invariants_hold_in_every_state_that_matters():
    reached, least = Counter(), int(os.environ.get("INVARIANT_SEEDS", 3))

    # Another version of Hypothesis draws other examples, so further seeds make up what is missing.
    for number in range(1, least + 20):
        explore(number, reached, shrink="INVARIANT_SEEDS" in os.environ)
        if not (missing := MUST_REACH - set(+reached)) and number >= least:
            break

    assert not missing


def test_the_search_finds_a_rule_that_is_missing():
    def search():
        for number in range(1, 20):
            explore(number, Counter())

    with without_gates("out_of_turn"), pytest.raises(AssertionError, match="canary: "):
        search()
