from datetime import timedelta

import pytest
from msgspec.structs import replace

from bot.domain.read_problems import ReadCode, ReadProblem
from bot.domain.versions.catalogue import (
    Malformed,
    looks_cut_short,
    remember,
    without_long_withdrawn,
)
from tests.domain.versions.samples import NOW, catalogue, listed, v


def day(number):
    return NOW + timedelta(days=number)


def after(*reads):
    """What is remembered after one read a day."""
    known = None
    for number, read in enumerate(reads):
        fresh = catalogue("coredns", read) if isinstance(read, list) else read
        known = remember(known, fresh, day(number))
    return known


def dates(known, short):
    release = known.release("coredns", v(short))
    return release.first_seen, release.withdrawn_at, release.returned_at


def test_only_what_appears_after_the_first_read_has_an_age():
    known = after(["1.0.0"], ["1.1.0", "1.0.0"], ["1.1.0", "1.0.0"])
    assert dates(known, "1.0.0") == (None, None, None)
    assert dates(known, "1.1.0") == (day(1), None, None)


def test_a_version_that_vanishes_is_kept_with_the_day_it_went():
    known = after(["1.1.0", "1.0.0"], ["1.0.0"], ["1.0.0"])
    assert dates(known, "1.1.0") == (None, day(1), None)
    assert [release.version for release in known.listed("coredns")] == [v("1.0.0")]


def test_a_version_that_returns_keeps_its_age():
    both = ["1.1.0", "1.0.0"]
    assert dates(after(["1.0.0"], both, ["1.0.0"], both, both), "1.1.0") == (day(1), None, day(3))


def test_a_new_default_is_taken_without_making_the_version_new():
    known = after(["1.0.0"], [listed("1.0.0", default=True)])
    [release] = known.listed("coredns")
    assert release.first_seen is None
    assert all(offer.default and offer.default_from for offer in release.offers)


def test_the_same_reply_again_changes_nothing():
    reads = ["1.1.0", "1.0.0"], ["1.2.0", "1.0.0"]
    assert after(*reads, reads[-1]) == after(*reads)


@pytest.mark.parametrize("entry", [Malformed("coredns", v("1.1.0")), Malformed("coredns")])
def test_a_malformed_entry_is_not_a_withdrawal(entry):
    known = after(["1.1.0", "1.0.0"], catalogue("coredns", ["1.0.0"], malformed=(entry,)))
    assert dates(known, "1.1.0") == (None, None, None)


@pytest.mark.parametrize(
    ("kept", "reason"),
    [
        (18, None),
        (8, ReadProblem(ReadCode.LACKS_VERSIONS, ("coredns",), number=12)),
        (0, ReadProblem(ReadCode.LACKS_ADDONS, ("coredns",))),
    ],
)
def test_a_mass_withdrawal_looks_like_a_short_reply(kept, reason):
    versions = [f"1.{minor}.0" for minor in range(20)]
    assert looks_cut_short(after(versions), after(versions, versions[:kept])) == reason


@pytest.mark.parametrize(("gone", "doubted"), [(1, False), (5, True)])
def test_one_vendor_may_leave_but_not_a_page_of_them(gone, doubted):
    addons = [(f"vendor-{number}", (listed("1.0.0"),)) for number in range(20)]
    known = replace(catalogue("coredns", []), addons=dict(addons))
    merged = remember(known, replace(known, addons=dict(addons[gone:])), NOW)
    assert bool(looks_cut_short(known, merged)) is doubted


@pytest.mark.parametrize(
    ("days", "running", "is_kept"),
    [
        (366, v("1.1.0"), False),
        (364, v("1.1.0"), True),
        (366, v("1.0.0"), True),
        (366, "v1.0.0", True),
    ],
)
def test_a_withdrawn_version_is_forgotten_after_a_year_unless_it_runs(days, running, is_kept):
    known = catalogue("coredns", ["1.1.0", "0.9.0", listed("1.0.0", withdrawn_at=NOW)])

    left = without_long_withdrawn(known, {"coredns": [running]}, day(days))

    assert bool(left.release("coredns", v("1.0.0"))) is is_kept
    assert left.listed("coredns") == known.listed("coredns")
