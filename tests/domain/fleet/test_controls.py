from datetime import UTC, datetime, timedelta

import pytest
from bot.domain.fleet.halts import VersionHalt

from bot.domain.fleet.clusters import Cluster, Match
from bot.domain.fleet.controls import Controls, Freeze, TeamScope
from bot.domain.people import Person

NOW = datetime(2026, 3, 2, tzinfo=UTC)
PROD, DEV = Match(names=("prod-*",)), Match(names=("dev-*",))


def freeze(environment="prod", match=PROD, hours=None, reach=None):
    until = NOW + timedelta(hours=hours) if hours is not None else None
    return Freeze(environment, until, "why", reach or TeamScope(), Person("U1", "a"), NOW, match)


def held(stored, environments):
    controls = Controls(freezes=(stored,)).under(environments)
    return {
        cluster.name
        for cluster in (Cluster(name, name, "1", "r") for name in ("dev-a", "prod-a"))
        for environment, match in environments.items()
        if match.takes(cluster) and controls.freeze_on(cluster, environment, (), NOW)
    }


@pytest.mark.parametrize(
    ("environments", "shown_as"),
    [
        ({"dev": DEV, "prod": PROD}, "prod"),
        ({"dev": DEV, "live": PROD}, "live"),
        ({"dev": DEV, "live": Match(names=("prod-*", "live-*"))}, "prod"),
    ],
)
def test_a_freeze_holds_its_clusters_whatever_their_environment_is_called(environments, shown_as):
    assert held(freeze(), environments) == {"prod-a"}
    assert freeze().under(environments).environment == shown_as


def test_a_freeze_with_no_stored_match_holds_everything_once_its_name_is_gone():
    assert held(freeze(match=None), {"dev": DEV, "prod": PROD}) == {"prod-a"}
    assert held(freeze(match=None), {"dev": DEV, "live": PROD}) == {"dev-a", "prod-a"}


def test_a_rename_never_takes_a_freeze_past_its_team():
    theirs = freeze(match=None, reach=TeamScope("shop", PROD))

    assert held(theirs, {"dev": DEV, "live": PROD}) == {"prod-a"}


@pytest.mark.parametrize(
    ("hours", "last"), [((1, 5, 2), 1), ((1, None, 2), 1), ((3, 0), 0), ((0, -1), None)]
)
def test_of_several_freezes_the_one_that_ends_last_is_named(hours, last):
    freezes = tuple(freeze(hours=each) for each in hours)

    found = Controls(freezes=freezes).freeze_on(Cluster("prod-a", "", "1", "r"), "prod", (), NOW)

    assert found == (None if last is None else freezes[last])


@pytest.mark.parametrize(
    ("addon", "version", "left"),
    [
        ("coredns", "v1.2.0", []),
        ("coredns", "v1.3.0", [("b",)]),
        ("coredns", "v1.1.0", [("a", "b")]),
        ("vpc-cni", "v1.2.0", [("a", "b")]),
    ],
    ids=["the version itself", "a later one", "the way back", "another add-on"],
)
def test_what_is_left_of_a_halt_once_its_clusters_run_well(addon, version, left):
    controls = Controls(
        setbacks=(VersionHalt("p", "coredns", ("v1.2.0",), ("a", "b"), "prod", True, NOW),)
    )

    for cluster in "ab":
        controls = controls.after_success(addon, version, cluster)

    assert [halt.clusters for halt in controls.setbacks] == left


@pytest.mark.parametrize(
    ("cluster", "passed", "left"),
    [("a", "v1.2.0", []), ("a", "v1.3.0", [("v1.2.0",)]), ("b", "v1.3.0", [("v1.2.0", "v1.3.0")])],
)
def test_a_step_that_failed_on_the_way_is_not_cleared_by_the_target(cluster, passed, left):
    halt = VersionHalt("p", "vpc-cni", ("v1.2.0", "v1.3.0"), ("a",), "prod", False, NOW)

    controls = Controls(setbacks=(halt,)).after_success("vpc-cni", passed, cluster)

    assert [halt.versions for halt in controls.setbacks] == left


@pytest.mark.parametrize(
    ("days", "in_use", "is_kept"),
    [
        (181, ["v1.3.0-eksbuild.1"], False),
        (181, [], False),
        (179, ["v1.3.0-eksbuild.1"], True),
        (181, ["v1.3.0-eksbuild.1", "v1.2.0-eksbuild.1"], True),
        (181, ["v1.3.0-eksbuild.1", "v1.0.0-eksbuild.1"], True),
        (181, ["v1.3.0-eksbuild.1", ""], True),
    ],
)
def test_a_halt_is_dropped_once_it_is_old_and_every_cluster_is_known_to_be_past_it(
    days, in_use, is_kept
):
    versions = ("v1.1.0-eksbuild.1", "v1.2.0-eksbuild.1")
    controls = Controls(
        setbacks=(VersionHalt("p", "vpc-cni", versions, ("a",), "dev", False, NOW),)
    )

    left = controls.without_spent({"vpc-cni": in_use}, NOW + timedelta(days=days))

    assert bool(left.setbacks) is is_kept
