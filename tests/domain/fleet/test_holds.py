import pytest
from msgspec.structs import replace

from bot.domain.fleet.holds import Cause, Holds
from tests.domain.rollout.samples import DAY, NEW, NEWER, NOW, OLD, hold, incident

ALARM, OTHER = incident("prod-a", Cause.ALARM), incident("prod-b")
WORSE, ASKED = (replace(ALARM, cause=each) for each in (Cause.UNHEALTHY, Cause.ROLLBACK_ASKED))
LATER, EARLIER = replace(ALARM, at=NOW), incident("prod-c", at=NOW - DAY)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (ALARM, (ALARM, OTHER)),
        (WORSE, (ALARM, OTHER, WORSE)),
        (ASKED, (ALARM, OTHER, ASKED)),
        (LATER, (ALARM, OTHER, LATER)),
        (EARLIER, (ALARM, OTHER, EARLIER)),
    ],
    ids=["the same", "grown worse", "a way back at that moment", "a later one", "an earlier one"],
)
def test_an_incident_keeps_its_place_so_that_a_count_says_which_were_shown(new, expected):
    assert hold(ALARM, OTHER).including([new]).incidents == expected


@pytest.mark.parametrize(
    ("days", "in_use", "is_spent"),
    [
        (181, [NEWER], True),
        (181, [], True),
        (179, [NEWER], False),
        (181, [NEWER, NEW], False),
        (181, [NEWER, OLD], False),
        (181, [NEWER, ""], False),
    ],
)
def test_a_hold_is_spent_once_it_is_old_and_every_cluster_is_known_to_be_past_it(
    days, in_use, is_spent
):
    ancient = incident("prod-c", at=NOW - 999 * DAY)

    assert hold(ancient, LATER).is_spent(in_use, NOW + days * DAY) is is_spent


def test_a_hold_is_on_one_version_of_one_add_on():
    first, second = hold(ALARM), hold(OTHER, addon="vpc-cni", version=OLD)
    holds = Holds({(each.addon, each.version): each for each in (first, second)})

    assert [holds.on("coredns", version) for version in (NEW, OLD, None)] == [first, None, None]
    assert holds.of("vpc-cni") == [second]
