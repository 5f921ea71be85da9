"""Telling a team that a source has been failing for an hour, and that it is back."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from bot.app.assessment import FleetAssessment
from bot.app.messages import Note
from bot.app.wording.outages import outage_lines, recovery_line
from bot.app.wording.unread import why_text
from bot.config.model import Team
from bot.domain.fleet.snapshot import ORGANIZATION, Heartbeat, catalogue_source

OUTAGE_AFTER = timedelta(hours=1)


def outage_news(
    assessment: FleetAssessment, team: Team, told: Collection[str]
) -> tuple[frozenset[str], Note | None]:
    """Returns the sources whose outage has now been told, and what to say.

    Each source has its own outage. Regions of one account that fail together share two lines.
    """
    beats = assessment.fleet.heartbeats
    before = {source for key in told for source in _sources_meant(key, beats)}
    ongoing = {source for source in before if beats[source].error}
    untold: dict[str, dict[str, datetime]] = {}
    for beat in _sources_of(assessment, team):
        if beat.failing_since and beat.source not in ongoing:
            untold.setdefault(_account(beat.source), {})[beat.source] = beat.failing_since
    lines: list[str] = []
    for failing in untold.values():
        first = min(failing, key=failing.__getitem__)
        if assessment.now - failing[first] >= OUTAGE_AFTER:
            ongoing.update(failing)
            lines += outage_lines(failing, failing[first], why_text(beats[first].error))
    lines += _recoveries(before - ongoing, beats)
    ongoing |= assessment.fleet.removed.intersection(told)  # It may be put back, still failing.
    return frozenset(ongoing), Note(tuple(lines)) if lines else None


def _recoveries(back: Collection[str], beats: Mapping[str, Heartbeat]) -> Iterator[str]:
    """An account is named only if all of it can be read."""
    if back:
        failing = {_account(source) for source, beat in beats.items() if beat.error}
        names = {source if _account(source) in failing else _account(source) for source in back}
        yield from map(recovery_line, sorted(names))


def _sources_meant(key: str, beats: Mapping[str, Heartbeat]) -> list[str]:
    """A stored key may be a whole account, told of an hour after its first region failed."""
    if key in beats:
        return [key]
    own = [beat for source, beat in beats.items() if source.startswith(f"{key}/")]
    since = {beat.source: beat.failing_since for beat in own if beat.failing_since}
    if not since:
        return [beat.source for beat in own]
    told_at = min(since.values()) + OUTAGE_AFTER
    return [source for source, began in since.items() if began <= told_at]


def _account(source: str) -> str:
    """A source that belongs to no account, such as a catalogue, stands for itself."""
    account = source.partition("/")[0]
    return account if account.isdigit() else source


def _sources_of(assessment: FleetAssessment, team: Team) -> list[Heartbeat]:
    """Where the team has clusters, and where it could have some that were never seen."""
    clusters = assessment.clusters_of(team)
    own = {str(c.scope) for c in clusters} | {catalogue_source(c.region) for c in clusters}
    accounts = team.match.accounts
    return [
        beat
        for source, beat in assessment.fleet.heartbeats.items()
        if source in own
        or (not beat.read_at and (not accounts or _account(source) in accounts))
        or source == ORGANIZATION
    ]
