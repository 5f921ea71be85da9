"""A fleet put straight into the table, for rows in which reading it would take all the time."""

from datetime import datetime

from msgspec.structs import replace

from benchmarks.rig.stage import Stage
from bot.app.jobs import Job, ReadClusterFacts, ReadScope
from bot.app.records.facts import FactsChunk, FactsHeartbeat
from bot.app.records.fleet import ClusterChunk, split
from bot.domain.fleet.clusters import Addon, Cluster
from bot.domain.fleet.snapshot import Heartbeat
from bot.domain.readiness.facts import ClusterFacts, NodeGroup
from sandbox.services.eks.clusters import SimCluster


class StoredScopes:
    """Stands in for the poller's reads of each scope, as if nothing there ever changed."""

    def __init__(self, stage: Stage) -> None:
        self._store, now = stage.ctx.store, stage.clock.now()
        for account, region in stage.shape.scopes:
            scope = f"{account}/{region}"
            clusters = [_as_read(c, now) for c in stage.eks.in_scope(account, region).values()]
            parts, facts = list(split(clusters)), split(map(_facts_of, clusters))
            self._store.commit(
                *(ClusterChunk(scope, n, len(parts), now, part) for n, part in enumerate(parts)),
                *(FactsChunk(scope, n, part) for n, part in enumerate(facts)),
                FactsHeartbeat(scope, tried_at=now, read_at=now),
            )

    def do(self, job: Job) -> bool:
        """Whether this was a job to stand in for."""
        if isinstance(job, ReadScope):
            scope, now = f"{job.account}/{job.region}", job.cycle
            beat = self._store.get(Heartbeat, scope) or Heartbeat(scope, has_data=True)
            self._store.commit(replace(beat, tried_at=now, read_at=now, cycle=now))
        return isinstance(job, ReadScope | ReadClusterFacts)


def _as_read(cluster: SimCluster, now: datetime) -> Cluster:
    addons = (
        Addon(addon.name, addon.version, addon.arn, since=now, healthy_since=now)
        for addon in cluster.addons.values()
    )
    where = cluster.name, cluster.arn, cluster.account, cluster.region
    return Cluster(
        *where, cluster.kubernetes, cluster.platform, tags=cluster.tags, addons=(*addons,)
    )


def _facts_of(cluster: Cluster) -> ClusterFacts:
    group = NodeGroup("general", cluster.kubernetes, "AL2023_x86_64_STANDARD")
    return ClusterFacts(cluster.arn, cluster.kubernetes, has_insights=True, nodegroups=(group,))
