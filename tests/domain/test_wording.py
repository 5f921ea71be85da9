from datetime import UTC, datetime, timedelta, timezone

import pytest

from bot.app.wording.phrases import ago, count, moment, some, span


def test_counts_agree_with_their_noun():
    assert [count(n, "step") for n in (0, 1, 1200)] == ["0 steps", "1 step", "1,200 steps"]


def test_a_shortened_list_says_how_many_it_leaves_out():
    assert (some("abc"), some("abcde")) == ("a, b, c", "a, b, c, +2")


@pytest.mark.parametrize(
    ("minutes", "words"),
    [(0.9, "under a minute"), (119, "119 min"), (120, "2 h"), (2879, "47 h"), (2880, "2 days")],
)
def test_a_span_uses_the_unit_that_people_would(minutes, words):
    assert span(timedelta(minutes=minutes)) == words


def test_a_clock_that_runs_ahead_gives_no_negative_age():
    now = datetime(2026, 9, 1, tzinfo=UTC)
    assert ago(now + timedelta(minutes=3), now) == "just now"
    assert ago(now - timedelta(minutes=4), now) == "4 min ago"


def test_a_moment_is_given_in_utc():
    local = datetime(2026, 9, 1, 1, 30, tzinfo=timezone(timedelta(hours=2)))
    assert moment(local) == "Mon 31 Aug 23:30 UTC"
