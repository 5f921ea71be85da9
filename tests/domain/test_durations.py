from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.domain.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("0s", 0), ("90s", 90), ("1h30m", 5400), ("7D", 604800), ("2w", 1209600)]
)
def test_durations_are_read(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "7", "d", "-1h", "1.5h", "7 days", "1y", "3651d", "٧d"])
def test_anything_else_is_no_duration(text):
    assert parse_duration(text) is None


@given(st.text() | st.text("0123456789smhdw"))
def test_no_text_gives_a_duration_beyond_ten_years(text):
    assert timedelta() <= (parse_duration(text) or timedelta()) <= timedelta(days=3650)
