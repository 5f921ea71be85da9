"""Which plans a hold ends."""

from collections.abc import Callable
from datetime import timedelta

from bot.domain.fleet.holds import Hold, Incident
from bot.domain.rollout.track_record import TrackRecord

# Ten clusters that run a version well for a day outweigh one broken cluster of another team.
_OUTWEIGHED_BY, _WELL_FOR = 10, timedelta(hours=24)


def binding(
    hold: Hold, shown: int, is_own: Callable[[Incident], bool], record: TrackRecord
) -> Incident | None:
    """The incident that ends a team's plan, if its approvers were shown the first `shown`."""
    if own := next(filter(is_own, hold.incidents[shown:]), None):
        return own
    firm = {i.cluster: i for i in hold.incidents if i.binds_other_teams}
    known = {incident.cluster for incident in hold.incidents[:shown]}
    if not (news := [incident for cluster, incident in firm.items() if cluster not in known]):
        return None
    well = record.running_well(hold.addon, hold.version)
    proven = sum(each.length >= _WELL_FOR and each.cluster.arn not in firm for each in well)
    return None if proven >= _OUTWEIGHED_BY * len(firm) else news[0]
