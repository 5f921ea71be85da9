from collections import Counter
from functools import cache

import pytest

from tests.chaos.sabotage import SABOTAGE
from tests.chaos.story import simulate
from tests.chaos.totals import hollow
from tests.chaos.twists.table import TWISTS

pytestmark = pytest.mark.xdist_group("chaos")

# A change in eksbot's requests changes what a seed does, so a fault that a seed has found is kept
# as a test of its own, and not as a seed.
SEEDS = range(2, 8)
run = cache(simulate)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_under_faults(seed):
    assert not run(seed).broken, run(seed).report()


def test_those_seeds_make_upgrades_and_meet_faults():
    assert hollow(sum((run(seed).totals for seed in SEEDS), Counter()), len(SEEDS)) == []
    assert "updates" in hollow(Counter(), len(SEEDS))


def test_a_large_batch_fails_if_one_kind_of_event_never_happened():
    plenty = Counter(dict.fromkeys(hollow(Counter(), 200), 10_000))

    assert hollow(plenty, 200) == []
    assert hollow(plenty - Counter({"late eks writes": 10_000}), 200) == ["late eks writes"]


def test_a_seed_gives_the_same_run_again():
    def story(result):
        return [line.partition("request id")[0] for line in result.trace]

    first, again = (simulate(1, twists=list(TWISTS)) for _ in range(2))

    assert story(first) == story(again)
    assert not first.broken, first.report()


@pytest.mark.parametrize(
    ("without", "twists", "first", "finding"),
    [
        ("the_token", [], 1, "the step was applied twice"),
        ("the_condition_on_a_vote", [], 1, "was confirmed, and then lost"),
        ("one_vote_a_person", [], 2, "quorum: "),
        ("the_history_search", [], 1, "was posted 2 times"),
        ("the_canary_after_resume", [], 46, "canary: "),
        ("the_end_of_what_is_rolled_back", ["late-resumes"], 27, "no return: "),
        ("the_soak_that_was_shown", [], 29, "soak: "),
        ("the_slots", [], 5, "max_parallel: "),
        ("the_alarm_gate", ["alarms"], 4, "alarm: it started"),
        ("min_age", ["min-age"], 1, "min_age: "),
        ("the_second_look_at_voters", ["groups"], 13, "quorum: "),
        ("the_wait_in_a_bundle", ["bundles"], 15, "bundle: "),
        ("the_look_at_what_has_changed", ["deletions"], 2, "not the one that was shown"),
        ("the_wait_for_a_shared_pin", ["pull-requests"], 44, "has no plan for"),
    ],
)
def test_a_missing_safeguard_is_caught(without, twists, first, finding):
    """If the first seed no longer catches it, later ones stand in, and the test is only slower."""
    with SABOTAGE[without]():
        for seed in range(first, first + 60):
            if any(finding in broken for broken in simulate(seed, twists=twists).broken):
                print(f"caught by seed {seed}")  # With -rP: the one to put in the table.
                return
    pytest.fail("no seed caught it")
