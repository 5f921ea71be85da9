"""Closed calls, with no message, for the trouble that teams heard of from an earlier release."""

from bot.app.records.calls import Call, Calls, CallTopic, Stop
from bot.app.situations import Situations
from bot.domain.grouping import grouped
from bot.domain.ids import new_id
from bot.domain.rollout.reasons import Code


def calls_for(situations: Situations) -> list[Calls]:
    """They list every incident, and every plan that one has ended."""
    topics: list[tuple[str, CallTopic]] = []
    for (addon, version), hold in situations.holds.known.items():
        by_team: dict[str, list[int]] = {}
        for index, incident in enumerate(hold.incidents):
            if team := situations.team_of(incident):
                by_team.setdefault(team.name, []).append(index)
        topics += (
            (name, CallTopic(addon, version, own[0], (*own,))) for name, own in by_team.items()
        )
    for plan in situations.plans.values():
        if plan.ending and (why := plan.ending.reason).code in (Code.ON_HOLD, Code.STEP_FAILED):
            place = plan.team, plan.addon, plan.environment
            stop = Stop(plan.id, *place, 0, (), plan.approved_at is not None)
            topics.append(
                (plan.team, CallTopic(why.detail or plan.addon, why.version, 0, (), (stop,)))
            )
    now = situations.assessment.now
    return [
        Calls(name, (Call(new_id(name, "moved"), now, (*(t for _, t in own),), now),), rev=1)
        for name, own in grouped(topics, lambda each: each[0]).items()
    ]
