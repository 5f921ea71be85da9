from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.fleet.clusters import PastMinor
from bot.domain.fleet.policy import Track
from bot.domain.versions.ages import ALWAYS, outdated_since
from bot.domain.versions.catalogue import Catalogue, KubernetesOffer, Release, remember
from bot.domain.versions.eligible import EligibleVersions, Rules

OLD, PATCH, MINOR = "v1.0.0-eksbuild.1", "v1.0.1-eksbuild.1", "v1.1.0-eksbuild.1"
BOTH, LATER_ONLY = ("1.33", "1.34"), ("1.34",)


def day(number):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number)


def since(reads, moved=None, **rules):
    """`reads` gives, by day, each version's minors and the default. The cluster is on 1.34."""
    known = None
    for number, (versions, default) in reads.items():
        releases = tuple(
            Release(
                version,
                tuple(KubernetesOffer(minor, default=version == default) for minor in minors),
            )
            for version, minors in {OLD: BOTH, **versions}.items()
        )
        known = remember(known, Catalogue("us-east-1", {"mesh": releases}), day(number))
    available = EligibleVersions(known, "mesh", "1.34", "eks.1", Rules(**rules), day(100))
    return outdated_since(OLD, available, [PastMinor("1.33", day(moved))] if moved else [])


RELEASES = {0: ({}, OLD), 10: ({MINOR: BOTH}, OLD), 20: ({MINOR: BOTH, PATCH: BOTH}, OLD)}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, day(10)),
        ({"min_age": timedelta(days=7)}, day(17)),
        ({"track": Track.PATCH}, day(20)),
        ({"blocked": {MINOR: "bad"}}, day(20)),
        ({"track": Track.DEFAULT}, None),
    ],
)
def test_it_counts_from_the_first_version_that_the_track_would_have_taken(rules, expected):
    assert since(RELEASES, **rules) == expected


def test_on_the_default_track_it_counts_from_when_the_default_first_moved_past_it():
    both = {MINOR: BOTH, PATCH: BOTH}
    reads = RELEASES | {30: (both, PATCH), 35: (both, PATCH), 40: (both, MINOR), 45: (both, MINOR)}

    assert since(reads, track=Track.DEFAULT) == day(30)


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ({0: ({MINOR: LATER_ONLY}, OLD)}, day(28)),
        ({0: ({MINOR: BOTH}, OLD)}, ALWAYS),
        (RELEASES, day(10)),
        ({0: ({}, OLD), 40: ({MINOR: BOTH}, OLD)}, day(40)),
        ({0: ({MINOR: LATER_ONLY}, OLD), 40: ({MINOR: LATER_ONLY, PATCH: BOTH}, OLD)}, day(28)),
    ],
)
def test_a_control_plane_upgrade_starts_the_count_unless_it_was_behind_already(reads, expected):
    assert since(reads, moved=28) == expected
