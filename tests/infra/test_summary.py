import json

import pytest
from msgspec.structs import replace

from bot.config.load import loads
from infra.summary import summary
from tests.infra.member import ROLES

EXAMPLE = (ROLES.parent / "examples/eksbot.yaml").read_text()


def changed(old, new):
    before, after = summary(loads(EXAMPLE)), summary(loads(EXAMPLE.replace(old, new)))
    return {label: text for label, text in after.items() if before.get(label) != text}


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("[U0456EFGH]", "[U0456EFGH, UNEW]", {"Admins": "U0456EFGH, UNEW"}),
        ("approvals: 2", "approvals: 1", {"Approvals needed in prod": "1"}),
        ("rollback_approvals: 1", "", {"Approvals needed for a rollback in prod": "2"}),
        ("on_failure: rollback", "on_failure: hold", {"What follows a failure in prod": "hold"}),
        ("soak: 24h", "soak: 90m", {"Soak time in prod": "90m"}),
        ("auto: patch", "auto: off", {"Patches need no approval in dev": "no"}),
        ('["prod-*"]', '["prod-*", pay]', {"Clusters in prod": "name is prod-* or pay"}),
        ("health_alerts: on", "health_alerts: off", {"Health alerts for team platform": "no"}),
        ("base: main", "base: next", {"Base branch in prod for team payments": "next"}),
    ],
)
def test_one_change_of_policy_changes_one_line(old, new, lines):
    assert changed(old, new) == lines


def test_the_order_of_teams_shows_because_it_decides_who_owns_a_cluster():
    config = loads(EXAMPLE)
    assert summary(config) != summary(replace(config, teams=config.teams[::-1]))


def test_a_huge_configuration_fits_a_template_and_a_change_at_its_end_still_shows():
    config = loads(EXAMPLE)
    crowd = tuple(f"U{number:010}" for number in range(45))
    teams = [replace(config.teams[0], name=f"t{n}", approvers=crowd) for n in range(1000)]
    before = summary(replace(config, teams=tuple(teams)))
    teams[-1] = replace(teams[-1], approvers=("UNEW",))
    assert len(json.dumps(before)) < 300_000
    assert summary(replace(config, teams=tuple(teams))) != before
