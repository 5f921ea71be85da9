import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bot.domain.versions.ordering import (
    Distance,
    above,
    admits,
    distance,
    kubernetes_line,
    line_of,
    rank,
    sort_key,
)

ASCENDING = [
    "v9.0.0-eksbuild.preview",
    "v1.0.9-eksbuild.1",
    "v1.0.100000020260101-eksbuild.1",
    "v1.9.0",
    "v1.9.0-eksbuild.0",
    "v1.9.0-eksbuild.9",
    "v1.9.0-eksbuild.10",
    "v1.10.0-eksbuild.1",
]


def test_versions_sort_by_release_then_build_with_the_unorderable_lowest():
    assert sorted(ASCENDING[1::2] + ASCENDING[::2], key=sort_key) == ASCENDING


@pytest.mark.parametrize("odd", ["v1.4.0-eksbuild.preview", "latest", "v1.4", "v١.٢.٣", "", None])
def test_a_version_that_cannot_be_ordered_is_neither_above_nor_below(odd):
    assert not above(odd, "v1.0.0-eksbuild.1")
    assert not above("v9.0.0-eksbuild.1", odd)


@pytest.mark.parametrize(
    ("requirement", "platform", "answer"),
    [
        ("*", "eks-local.1", True),
        ("eks.5+", "eks.5", True),
        ("eks.5+", "eks.10", True),
        ("eks.5+", "eks.4", False),
        ("eks.5", "eks.5", True),
        ("eks.5", "eks.6", False),
        ("eks.5+", "", False),
        ("eks.5-9", "eks.6", None),
    ],
)
def test_a_platform_requirement_admits_refuses_or_cannot_be_read(requirement, platform, answer):
    assert admits(requirement, platform) is answer


@pytest.mark.parametrize(
    ("end", "size"),
    [
        ("v1.2.3-eksbuild.5", Distance.REBUILD),
        ("v1.2.4-eksbuild.1", Distance.PATCH),
        ("v1.3.0-eksbuild.1", Distance.MINOR),
        ("v2.2.3-eksbuild.4", Distance.MAJOR),
        ("v1.2.3-eksbuild.3", Distance.STEP_DOWN),
        ("nightly", None),
    ],
)
def test_a_change_is_named_by_its_size(end, size):
    assert distance("v1.2.3-eksbuild.4", end) == size


def test_kubernetes_1_30_is_not_1_3():
    assert (kubernetes_line("1.30"), kubernetes_line("1.3")) == ((1, 30), (1, 3))


@given(
    st.text() | st.from_regex(r"v?\d+\.\d+(\.\d+)?(-eksbuild\.\w+)?|eks\.\d+\+?", fullmatch=True)
)
@example("v1.2." + "9" * 5000)
@example("eks." + "9" * 5000)
def test_no_text_crashes_a_parser(text):
    assert (rank(text) is None) == (line_of(text) is None) == (distance(text, text) is None)
    assert sort_key(text)[1] == text
    assert admits(text, text) in (True, False, None)
    assert len(kubernetes_line(text) or (0, 0)) == 2
