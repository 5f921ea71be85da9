from datetime import timedelta

import pytest

from bot.app.boundary import Failures
from bot.app.ports import Conflict, NewerFormat, Unavailable
from bot.app.records.failures import NotifierFailures, UpgraderFailures, Work, load_failures
from bot.app.turns import in_turns
from bot.domain.read_problems import ReadCode, ReadProblem
from sandbox.clock import MovedClock
from tests.support.bot import MONDAY, POLL

DOWN = Unavailable("EKS is down")


@pytest.fixture
def ctx(bot):
    bot.configure()
    return bot.deployment.wiring().ctx


def run_pass(ctx, kind=UpgraderFailures, **plans):
    """Each plan raises what it is given. Returns those that ran to their end."""
    done = []
    with Failures(ctx, kind) as failures:
        for name, error in plans.items():
            with failures.boundary(Work.PLAN, name, "pay"):
                if error:
                    raise error
                done.append(name)
    return done


def failing(ctx):
    return [failure.name for failure in load_failures(ctx)]


def test_what_fails_is_logged_and_stored_and_the_rest_goes_on(ctx, caplog):
    assert run_pass(ctx, a=DOWN, b=None) == ["b"]

    [failure] = load_failures(ctx)
    assert (failure.key, failure.cause) == ((Work.PLAN, "a", "pay"), "EKS is down")
    assert [(r.correlation_id, r.exc_info[1]) for r in caplog.records if r.exc_info] == [
        ("a", DOWN)
    ]


@pytest.mark.parametrize(
    ("second_pass", "still_failing"),
    [
        ({"a": None}, []),
        ({}, []),
        ({"a": DOWN}, ["a"]),
        ({"a": Conflict(), "b": Conflict()}, ["a"]),
    ],
    ids=["works again", "is gone", "fails again", "conflicts"],
)
def test_a_failure_lasts_until_it_works_or_is_gone(ctx, second_pass, still_failing):
    run_pass(ctx, a=DOWN)

    run_pass(ctx, **second_pass)

    assert failing(ctx) == still_failing


@pytest.mark.parametrize(("postponed", "kept"), [((), ["a", "b"]), (("a", "pay"), ["a"])])
def test_work_that_was_not_tried_keeps_its_failure(ctx, postponed, kept):
    run_pass(ctx, a=DOWN, b=DOWN)

    with Failures(ctx, UpgraderFailures) as failures:
        failures.postpone(Work.PLAN, *postponed)

    assert failing(ctx) == kept


def test_a_pass_that_changes_nothing_writes_nothing(ctx):
    run_pass(ctx, a=None)
    assert ctx.store.get(UpgraderFailures) is None

    run_pass(ctx, a=DOWN)
    ctx.clock.advance(POLL)
    run_pass(ctx, a=DOWN)

    assert ctx.store.get(UpgraderFailures).rev == 1


def test_one_function_does_not_clear_the_failures_of_another(ctx):
    run_pass(ctx, a=DOWN)

    run_pass(ctx, NotifierFailures, a=None)

    assert failing(ctx) == ["a"]


def test_a_newer_format_ends_the_pass_and_clears_nothing(ctx):
    run_pass(ctx, a=DOWN)

    with pytest.raises(NewerFormat):
        run_pass(ctx, b=NewerFormat())

    assert failing(ctx) == ["a"]


def test_the_text_of_an_unforeseen_error_is_not_stored(bot, ctx):
    run_pass(ctx, a=KeyError("hunter2"))

    [failure] = load_failures(ctx)
    assert failure.cause == ReadProblem(ReadCode.UNEXPECTED, ("KeyError",))
    assert isinstance(bot.deployment.errors.pop(), KeyError)


def test_hundreds_of_long_failures_still_fit_one_item(ctx):
    run_pass(ctx, **{str(n): Unavailable("x" * 5000) for n in range(300)})

    assert len(repr(ctx.store.get(UpgraderFailures))) < 100_000


def test_work_that_uses_its_whole_share_leaves_time_for_the_rest():
    clock, shares = MovedClock(MONDAY), {}

    for item, stop_at in in_turns(range(10), clock, MONDAY + timedelta(minutes=2)):
        shares[item] = (stop_at - clock.now()).total_seconds()
        clock.advance(shares[item])

    assert len(shares) == 10
    assert min(shares.values()) > 4


def test_what_is_left_over_in_one_pass_gets_its_turn_in_a_later_one():
    clock, served = MovedClock(MONDAY), set()

    for _ in range(40):
        for item, stop_at in in_turns("abc", clock, clock.now() + timedelta(minutes=2)):
            if stop_at:
                served.add(item)
                clock.advance(POLL)

    assert served == set("abc")
