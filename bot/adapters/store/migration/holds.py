"""Holds, from halts, open rollbacks and upgrades that were undone. And blocks and freezes."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache

from msgspec import convert
from msgspec.structs import replace

from bot.adapters.store.migration.old_items import Json, OldItems
from bot.adapters.store.migration.runs import change_from, run_from
from bot.domain.fleet.clusters import Match
from bot.domain.fleet.controls import Controls, Freeze
from bot.domain.fleet.holds import Cause, Hold, Incident
from bot.domain.grouping import grouped
from bot.domain.people import Person
from bot.domain.rollout.effects import state_before
from bot.domain.rollout.runs import Phase
from bot.domain.versions.ordering import above

_Found = tuple[str, str, Incident]  # With its add-on and version.


def controls_from(old: Json, environments: Mapping[str, Match]) -> Controls:
    controls = convert(with_team_scopes(old) | {"rev": 1}, Controls)
    freezes = tuple(_with_match(freeze, environments) for freeze in controls.freezes)
    return replace(controls, freezes=freezes)


def with_team_scopes(old: Json) -> Json:
    """For a record that has blocks or freezes."""
    return old | {
        kind: [each | {"applies_to": each["reach"]} for each in old[kind]]
        for kind in ("blocks", "freezes")
        if kind in old
    }


def _with_match(freeze: Freeze, environments: Mapping[str, Match]) -> Freeze:
    """The first release stored only a name. If that is gone, every cluster may have been meant."""
    if freeze.match is not None or freeze.environment is None:
        return freeze
    if freeze.environment in environments:
        return replace(freeze, match=environments[freeze.environment])
    return replace(freeze, environment=None, former_environment=freeze.environment)


class HoldFinder:
    def __init__(self, old: OldItems) -> None:
        self._old, self._plan = old, cache(self._read_plan)

    def holds(self, halts: Sequence[Json]) -> list[Hold]:
        found = [each for halt in halts for each in self._of_halt(halt)]
        for partition, prefix, find in (
            ("cards", "card#", self._asked_for),
            ("upgrades", "applied#", self._undone),
        ):
            for item in self._old.of_kind(partition, prefix):
                with self._old.skipping_damage(item):
                    found += find(self._old.json_of(item))
        found.sort(key=lambda each: each[2].at)
        return [
            Hold(addon, version, rev=1).including(incident for *_, incident in alike)
            for (addon, version), alike in grouped(found, lambda each: each[:2]).items()
        ]

    def _of_halt(self, halt: Json) -> Iterator[_Found]:
        """The version that went wrong is a halt's first. The target was halted along with it."""
        plan, version = self._plan(halt["plan"]), halt["versions"][0]
        if plan.get("rollback") and not halt["rolled_back"]:
            return  # A rollback that fails says nothing against the version that it goes to.
        cause = Cause.ROLLBACK_APPROVED if halt["rolled_back"] else Cause.FAILED
        at, by = datetime.fromisoformat(halt["at"]), convert(halt.get("by", []), tuple[Person, ...])
        for cluster in halt["clusters"]:
            place = halt["environment"], plan.get("team")
            incident = Incident(cause, cluster, at, *place, by=by, plan=halt["plan"])
            yield halt["addon"], version, _with_its_run(incident, plan)

    def _asked_for(self, card: Json) -> Iterator[_Found]:
        if card["kind"] != "rollback":
            return
        at = datetime.fromisoformat(card["created_at"])
        by = convert(list(filter(None, [card["requested_by"]])), tuple[Person, ...])
        for entry in card["entries"]:
            if entry["standing"] == "open" and above(entry["installed"], entry["target"]):
                place = entry["environment"], card["team"]
                incident = Incident(Cause.ROLLBACK_ASKED, entry["cluster"], at, *place, by=by)
                yield card["addon"], entry["installed"], incident

    def _undone(self, applied: Json) -> Iterator[_Found]:
        if applied["reverted"]:
            plan, at = self._plan(applied["plan"]), datetime.fromisoformat(applied["ended_at"])
            place = plan.get("environment"), plan.get("team")
            incident = Incident(Cause.WENT_BACK, applied["cluster"], at, *place)
            yield applied["addon"], applied["sent"][-1], incident

    def _read_plan(self, id: str) -> Json:
        """Empty if it is gone, or damaged."""
        if item := self._old.plan(id):
            with self._old.skipping_damage(item):
                return self._old.json_of(item)
        return {}


def _with_its_run(incident: Incident, plan: Json) -> Incident:
    changes = (each for each in plan.get("changes", ()) if each["cluster"] == incident.cluster)
    if not incident.is_fault or not (change := next(changes, None)):
        return incident
    if not (run := run_from(plan, change_from(plan, change))):
        return incident
    incident = replace(incident, before=state_before(run))
    if run.phase is not Phase.FAILED:
        return incident  # It is being tried again, so the run no longer says how it failed.
    return replace(incident, seen=run.seen, why=run.reasons[0])
