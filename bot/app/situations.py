"""Puts a plan among the fleet and the configuration, as the gates need it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from bot.app.assessment import Finding, FleetAssessment
from bot.app.ports import Store, readable
from bot.app.records.applied import AppliedIndex, AppliedOnDemand
from bot.app.records.pins import load_pin_index
from bot.config.model import Config
from bot.domain.fleet.clusters import Cluster
from bot.domain.fleet.policy import Apply, Policy
from bot.domain.pins.index import PinIndex
from bot.domain.pins.location import PinSource
from bot.domain.rollout.applied import Applied, Locks
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.situation import Membership, PinPreview, Situation
from bot.domain.rollout.soak import SoakEvidence

if TYPE_CHECKING:
    from bot.domain.pins.coverage import Coverage
    from bot.domain.pins.preview import AddonPins


def policy_of(plan: Plan, config: Config) -> Policy | None:
    return config.policy_by_name(plan.team, plan.environment)


class Situations:
    """`applied` is asked only where there is a soak. If `assessment` has only a team's part of the
    fleet, `whole` gives all of it, for the little that depends on other teams' clusters.

    The store is asked for a repository's pins, once, and only for a plan that goes by pull request.
    """

    def __init__(
        self,
        assessment: FleetAssessment,
        applied: AppliedIndex,
        store: Store | None = None,
        whole: Callable[[], FleetAssessment] | None = None,
    ) -> None:
        self.assessment = assessment
        self._applied, self._whole = applied, whole or (lambda: assessment)
        self._by_environment = cache(self._findings_by_environment)
        self._evidence = cache(self._gather_evidence)
        self._store = store
        self._indexes: dict[PinSource, PinIndex | None] = {}
        self._pins: dict[tuple[PinSource, str], AddonPins] = {}

    @classmethod
    def reading(cls, store: Store, assessment: FleetAssessment) -> "Situations":
        return cls(assessment, AppliedOnDemand(partial(readable, store, Applied)), store)

    def of(self, plan: Plan, plans: Iterable[Plan] = ()) -> Situation:
        """With no locks, which only the upgrader needs."""
        config, fleet = self.assessment.config, self.assessment.fleet
        others = [other for other in plans if other.id != plan.id]
        return Situation(
            plan=plan,
            now=self.assessment.now,
            policy=policy_of(plan, config),
            earlier=tuple(config.earlier(config.team(plan.team), plan.environment)),
            environments=config.environment_matches,
            fleet=fleet,
            controls=fleet.controls,
            locks=Locks(),
            plans=[other for other in others if other.addon == plan.addon],
            bundled=[o for o in others if o.card in plan.bundle and o.addon != plan.addon],
            membership=self._membership,
            evidence=partial(self._evidence, plan.addon, plan.team),
            has_blind_spot=lambda: self._whole().fleet.has_blind_spot,
            hazards=self.assessment.known_hazards,
            pins=cache(partial(self._preview, plan)),
        )

    @cached_property
    def coverage(self) -> "Coverage":
        from bot.domain.pins.coverage import Coverage  # Not on the way to an answer in Slack.

        return Coverage(self._whole().fleet, self._whole().selectors)

    def pins(self, plan: Plan) -> "AddonPins | None":
        """As its repository was last read. None: it never was, or the plan has none."""
        policy = (
            policy_of(plan, self.assessment.config) if plan.apply is Apply.PULL_REQUEST else None
        )
        if not policy or not self._store:
            return None
        from bot.domain.pins.preview import AddonPins

        if (source := PinSource.of(policy)) not in self._indexes:
            self._indexes[source] = load_pin_index(self._store, source.id)
        if (index := self._indexes[source]) and (source, plan.addon) not in self._pins:
            coverings = self.coverage.of_addon(index.pins, plan.addon)
            found = AddonPins(source.repository, index, self.coverage, coverings)
            self._pins[source, plan.addon] = found
        return self._pins.get((source, plan.addon))

    def take_index(self, source: PinSource, index: PinIndex) -> None:
        """For a repository that was read just now."""
        self._indexes[source] = index
        self._pins = {key: pins for key, pins in self._pins.items() if key[0] != source}

    def _preview(self, plan: Plan) -> PinPreview:
        if not (pins := self.pins(plan)):
            return PinPreview()
        config = self.assessment.config
        earlier = config.earlier(config.team(plan.team), plan.environment)
        return pins.preview(plan, lambda cluster: self._membership(cluster).environment, earlier)

    def _membership(self, cluster: Cluster) -> Membership:
        placement = self.assessment.place(cluster)
        owner = placement.owner.name if placement.owner else None
        return Membership(placement.environment, owner, placement.team_names)

    def _gather_evidence(
        self, addon: str, team: str, environment: str, version: str
    ) -> list[SoakEvidence]:
        """The team's own clusters are the better evidence, where it has any."""
        own, evidence = self._by_environment(addon, team).get(environment), []
        fleet = self.assessment.fleet if own else self._whole().fleet
        for found in own or self._by_environment(addon, None).get(environment, []):
            if read_at := fleet.heartbeat(found.cluster).read_at:
                last = self._applied.get((found.cluster.arn, addon))
                evidence.append(
                    SoakEvidence(
                        name=found.cluster.name,
                        addon=found.addon,
                        read_at=read_at,
                        offered=found.available is not None and version in found.available.offered,
                        reliable=not found.advice.stale,
                        started_ill=last.started_ill if last and version in last.sent else None,
                        rolled_back=bool(last and last.rollback and last.before == version),
                        alarm=last.alarm_on(found.addon, version) if last else None,
                    )
                )
        return evidence

    def _findings_by_environment(
        self, addon: str, team_name: str | None
    ) -> Mapping[str | None, list[Finding]]:
        """On one team's clusters, or on all."""
        assessment = self.assessment if team_name else self._whole()
        places = dict[str | None, list[Finding]]()
        team = assessment.config.team(team_name) if team_name else None
        clusters = assessment.clusters_of(team) if team else ()
        for cluster in clusters if team_name else assessment.fleet.clusters:
            if found := assessment.finding(cluster, addon):
                places.setdefault(found.placement.environment, []).append(found)
        return places
