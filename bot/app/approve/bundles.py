"""`/eks upgrade SELECTOR all`: one card for a whole round of upkeep.

Each add-on gets an ordinary card record, with ordinary plans. They share one message.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from bot.app.approve.authority import Authority
from bot.app.approve.requests import RequestResult, card_writes, owned
from bot.app.assessment import FleetAssessment
from bot.app.context import retrying
from bot.app.jobs import Announce
from bot.app.ports import Write
from bot.config.model import Team
from bot.domain.errors import BadRequest
from bot.domain.fleet.clusters import Cluster
from bot.domain.news.cards import Card, Entry, Kind, TeamFinding
from bot.domain.rollout.bundles import MOST_ADDONS, position
from bot.domain.versions.addons import title
from bot.domain.versions.ordering import above
from bot.domain.wording import some

_MOST_INSTALLED = 10_000  # Slack waits 3 seconds for the answer.


def request_bundle(
    who: Authority, assessment: FleetAssessment, clusters: Sequence[Cluster]
) -> RequestResult:
    """Anyone in the workspace may ask: a card changes nothing until it is approved."""
    if (installed := sum(len(cluster.addons) for cluster in clusters)) > _MOST_INSTALLED:
        raise BadRequest(
            f"These clusters have {installed:,} add-ons in all, and a round takes "
            f"{_MOST_INSTALLED:,} at most. Select fewer, such as one environment or region."
        )
    result = RequestResult()
    entries: dict[str, dict[str, dict[Entry, TeamFinding]]] = {}
    apart: dict[str, list[str]] = {}
    for addon in sorted({a.name for c in clusters for a in c.addons if a.managed}, key=position):
        having = [cluster for cluster in clusters if cluster.addon(addon)]
        for team, findings in owned(assessment, having, addon, result):
            behind = [found for found in findings if above(found.advice.target, found.installed)]
            chosen = entries.setdefault(team.name, {})
            why = _why_apart(assessment, team, behind)
            if behind and not why and len(chosen) == MOST_ADDONS:
                why = f"a round takes {MOST_ADDONS} add-ons at most"
            if why:
                apart.setdefault(team.name, []).append(f"{title(addon)} ({why})")
                result.leave_out(addon, f"it needs a decision of its own: {why}")
            elif behind:
                chosen[addon] = {Entry.of(found, found.advice.target): found for found in behind}
    for team in (team for team in assessment.config.teams if entries.get(team.name)):
        left_out = apart.get(team.name)
        note = f"Left out, for a decision of its own: {'; '.join(left_out)}." if left_out else ""
        result.add(retrying(partial(_post, who, team, entries[team.name], note)))
    if not result.posted and not result.left_out:
        result.leave_out("all", "no add-on has anything to upgrade to")
    return result


def _why_apart(assessment: FleetAssessment, team: Team, behind: Sequence[TeamFinding]) -> str:
    if ill := [found.cluster.name for found in behind if found.addon.state.ill]:
        return f"not healthy on {some(ill)}"
    findings = (assessment.finding(each.cluster, each.addon.name, team) for each in behind)
    at_risk = [
        finding.cluster.name
        for finding in filter(None, findings)
        if any(hazard.threatens for hazard in assessment.hazards(finding))
    ]
    return f"a known hazard on {some(at_risk)}" if at_risk else ""


def _post(
    who: Authority, team: Team, entries: Mapping[str, dict[Entry, TeamFinding]], note: str
) -> RequestResult:
    result, writes = RequestResult(), list[Write]()
    for addon, wanted in entries.items():
        writes += card_writes(who, team, addon, Kind.REQUEST, wanted, note, result)
    cards = [write for write in writes if isinstance(write, Card)]
    if cards:
        bundle = tuple(card.id for card in cards) if len(cards) > 1 else ()
        who.ctx.store.commit(
            *(replace(w, bundle=bundle) if isinstance(w, Card) else w for w in writes)
        )
        who.ctx.queues.send(Announce())
        result.posted[team.channel] = len({entry.cluster for c in cards for entry in c.entries})
    return result
