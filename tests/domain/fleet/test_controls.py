from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.fleet.clusters import Cluster, Match
from bot.domain.fleet.controls import Block, Controls, Freeze, TeamScope
from bot.domain.people import Person

NOW = datetime(2026, 3, 2, tzinfo=UTC)
PROD, DEV = Match(names=("prod-*",)), Match(names=("dev-*",))


def freeze(environment="prod", match=PROD, hours=None, applies_to=None):
    until = NOW + timedelta(hours=hours) if hours is not None else None
    return Freeze(
        environment, until, "why", applies_to or TeamScope(), Person("U1", "a"), NOW, match
    )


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


def test_a_rename_never_takes_a_freeze_past_its_team():
    theirs = freeze(match=Match(), applies_to=TeamScope("shop", PROD))

    assert held(theirs, {"dev": DEV, "live": PROD}) == {"prod-a"}


@pytest.mark.parametrize(
    ("hours", "last"), [((1, 5, 2), 1), ((1, None, 2), 1), ((3, 0), 0), ((0, -1), None)]
)
def test_of_several_freezes_the_one_that_ends_last_is_named(hours, last):
    freezes = tuple(freeze(hours=each) for each in hours)

    found = Controls(freezes=freezes).freeze_on(Cluster("prod-a", "", "1", "r"), "prod", (), NOW)

    assert found == (None if last is None else freezes[last])


def block(applies_to):
    return Block("coredns", "v1.2.0", "why", applies_to, Person("U1", "a"), NOW)


@pytest.mark.parametrize(
    ("applies_to", "addon", "teams", "is_blocked"),
    [
        (TeamScope(), "coredns", (), True),
        (TeamScope(), "vpc-cni", (), False),
        (TeamScope("shop", DEV), "coredns", ("shop",), True),
        (TeamScope("shop", DEV), "coredns", ("web",), False),
        (TeamScope("shop", PROD), "coredns", ("renamed",), True),
    ],
)
def test_a_block_holds_its_teams_clusters_whatever_the_team_is_called(
    applies_to, addon, teams, is_blocked
):
    found = Controls((block(applies_to),)).blocked(addon, Cluster("prod-a", "", "1", "r"), teams)

    assert found == ({"v1.2.0": "why"} if is_blocked else {})


def test_only_freezes_that_have_ended_are_dropped():
    controls = Controls((block(TeamScope()),), (freeze(hours=0), freeze(hours=1), freeze()))

    assert controls.without_ended(NOW) == Controls(controls.blocks, controls.freezes[1:])
