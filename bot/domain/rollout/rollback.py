"""Where a rollback goes. There is one way back, whichever button or command asks for it."""

from msgspec import Struct

from bot.domain.news.cards import TeamFinding
from bot.domain.rollout.applied import Applied
from bot.domain.versions.ordering import above


class WayBack(Struct, frozen=True):
    target: str | None  # None: there is nothing to go back to.
    ran_before: str | None  # If it is not the target, it can no longer be installed.


def way_back(finding: TeamFinding, last: Applied | None) -> WayBack:
    """To the version that ran before or, failing that, to the nearest one below it."""
    ran_before = _ran_before(finding, last)
    if not ran_before and not finding.trouble:
        return WayBack(None, None)
    # A rollback should not have to wait for a version to come of age.
    eligible = finding.available.ignoring_age().eligible
    if ran_before in eligible:
        return WayBack(ran_before, ran_before)
    lower = [version for version in eligible if above(ran_before or finding.installed, version)]
    return WayBack(lower[-1] if lower else None, ran_before)


def _ran_before(finding: TeamFinding, last: Applied | None) -> str | None:
    """Our own record, which spans a whole path; else what the polls saw before this version."""
    installed, past = finding.installed, finding.addon.past
    recorded = last and last.addon_arn == finding.addon.arn and last.way_back_from(installed)
    earlier = recorded or (past[0].version if past else None)
    return earlier if above(installed, earlier) else None
