"""What there is to say of a hold to one team, for a call and for `/eks status`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from bot.app.card_views import CardViews
from bot.app.messages import OpenRollback, TroubleView
from bot.app.records.calls import CallTopic, Stop
from bot.app.records.outbox import OutboxMessage
from bot.config.model import Team
from bot.domain.fleet.holds import Hold, Incident
from bot.domain.rollout.track_record import Casualty, Condition
from bot.domain.versions.ordering import sort_key


class TroubleViews:
    def __init__(self, cards: CardViews, posts: Mapping[str, OutboxMessage]) -> None:
        self._cards, self._posts, self.situations = cards, posts, cards.situations

    @cached_property
    def rollbacks(self) -> list[OpenRollback]:
        plans = filter(self.situations.readable_rollout, self._cards.live_rollbacks())
        found = ((self._cards.progress(plan), self._posts.get(plan.card)) for plan in plans)
        return [
            OpenRollback(each, *((post.channel, post.ts) if post else (None, None)))
            for each, post in found
        ]

    def of_topic(self, team: Team, topic: CallTopic) -> TroubleView | None:
        hold = self.situations.holds.on(topic.addon, topic.version)
        if not hold or topic.lead >= len(hold.incidents):
            return None
        named = [hold.incidents[at] for at in topic.incidents if at < len(hold.incidents)]
        lead = hold.incidents[topic.lead]
        together = (i for i in hold.incidents if (i.cause, i.at) == (lead.cause, lead.at))
        return self._view(team, hold, lead, named or together, topic.stops, topic.more_teams)

    def unhealed(self) -> Iterator[TroubleView]:
        """For each hold and team, the clusters that have not been seen to heal."""
        situations = self.situations
        for hold in situations.holds.known.values():
            by_team: dict[str, list[Incident]] = {}
            for casualty in situations.record.casualties(hold).values():
                if casualty.is_unhealed and not casualty.incident.is_hidden:
                    team = situations.team_of(casualty.incident)
                    by_team.setdefault(team.name if team else "", []).append(casualty.incident)
            for name, incidents in by_team.items():
                team = situations.assessment.config.team(name) or Team(name, "")
                yield self._view(team, hold, incidents[0], incidents)

    def _view(
        self,
        team: Team,
        hold: Hold,
        lead: Incident,
        incidents: Iterable[Incident],
        stops: Sequence[Stop] = (),
        more_teams: int = 0,
    ) -> TroubleView:
        situations, known = self.situations, self.situations.record.casualties(hold)
        casualties = [known[arn] for arn in dict.fromkeys(each.cluster for each in incidents)]
        own = [c for c in casualties if _runs(c, hold) and situations.team_of(c.incident) == team]
        clusters = {casualty.incident.cluster for casualty in own}
        broken = {casualty.incident.cluster for casualty in own if casualty.incident.is_fault}
        offered = {arn for arn in clusters if self._cards.offers_rollback(hold.addon, arn)}
        ways = {arn: self._cards.way_back(team.name, hold.addon, arn) for arn in broken}
        return TroubleView(
            team=team.name,
            addon=hold.addon,
            version=hold.version,
            lead=lead,
            owner=owner.name if (owner := situations.team_of(lead)) else None,
            casualties=tuple(casualties),
            stops=tuple(stops),
            more_teams=more_teams,
            experience=self._cards.experience(hold.addon, hold.version, besides=known),
            goes_back_to=tuple(sorted({*filter(None, ways.values())}, key=sort_key)),
            can_roll_back=any(way and arn not in offered for arn, way in ways.items()),
            no_way_back=tuple(sorted(arn for arn, way in ways.items() if not way)),
            rollbacks=tuple(
                each
                for each in self.rollbacks
                if each.progress.plan.addon == hold.addon
                and not clusters.isdisjoint(each.progress.plan.clusters)
            ),
            approvers=team.approvers,
        )


def _runs(casualty: Casualty, hold: Hold) -> bool:
    """One that cannot be read counts as it was last seen."""
    installed = casualty.installed or casualty.incident.seen
    is_there = casualty.condition not in (Condition.OFF_IT, Condition.GONE)
    return is_there and installed is not None and installed.version == hold.version
