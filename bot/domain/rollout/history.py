"""What eksbot has done to one add-on on one cluster, going by its runs."""

from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter

from bot.domain.fleet.health import AddonState
from bot.domain.rollout.runs import IN_FLIGHT, Phase, Run

_SENDS_KEPT = 3  # An upgrade that failed, a retry, and the upgrade before them.


def _is_whole_upgrade(run: Run) -> bool:
    """Such a run records the version from before the upgrade, so older runs are not needed."""
    change = run.change
    return (
        run.phase is Phase.DONE and not change.goes_back and change.from_version not in change.path
    )


class History:
    def __init__(self, runs: Iterable[Run] = ()) -> None:
        begun = [(run.started_at, run) for run in runs if run.started_at]
        newest_first = sorted(begun, key=itemgetter(0), reverse=True)
        self.runs = [run for _, run in newest_first]

    @property
    def last(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def last_sent(self) -> Run | None:
        return next((run for run in self.runs if run.sent), None)

    @property
    def last_approved(self) -> Run | None:
        """The last upgrade that people approved."""
        return next((run for run in self.runs if run.approved_in), None)

    @property
    def needed(self) -> list[Run]:
        """The runs that the rules still need after their plans are archived."""
        sends = [run for run in self.runs if run.sent][:_SENDS_KEPT]
        whole = (at for at, run in enumerate(sends, 1) if _is_whole_upgrade(run))
        kept = (self.last, self.last_approved, *sends[: next(whole, None)])
        return [run for run in kept if run]

    def is_newer_than(self, read_at: datetime | None) -> bool:
        """Whether a read that began then may have missed some of this work."""
        if any(run.phase in IN_FLIGHT for run in self.runs):
            return True
        times = (run.changed_at for run in self.runs if run.phase is not Phase.PROPOSED)
        return any(time and (read_at is None or read_at <= time) for time in times)

    def is_judging(self, version: str | None, polled_at: datetime) -> bool:
        """A step judges its own cluster, and a poll that began before it ended may be outdated."""
        is_applied = any(r.phase is Phase.PROPOSED and r.version == version for r in self.runs)
        return is_applied or self.is_newer_than(polled_at)

    def bringing(self, version: str | None) -> Run | None:
        """The last run that asked for this version from another."""
        runs = (run for run in self.runs if version in run.sent)
        return next((run for run in runs if run.change.from_version != version), None)

    def passed_at(self, version: str | None) -> datetime | None:
        """When the last run that installed or checked this version ended. None if it failed."""
        last = next((run for run in self.runs if run.reached), None)
        has_passed = last and last.reached == version and last.phase is not Phase.FAILED
        return last.changed_at if last and has_passed else None

    def accounts_for(self, state: AddonState) -> bool:
        """Whether an UPDATE_FAILED status was left by our update to another version."""
        last = self.last_sent
        is_another = last and last.sent[-1] != state.version and last.phase is not Phase.DONE
        return state.update_failed and bool(is_another)

    def without_rollbacks_to(self, version: str) -> "History":
        kept = (r for r in self.runs if not (r.change.goes_back and r.change.target == version))
        return History(kept)

    def way_back_from(self, version: str) -> str | None:
        """The version from before the whole upgrade. None if no run installed this one."""
        if not (run := self.bringing(version)):
            return None
        change = run.change
        if change.goes_back:
            return change.target  # A rollback that stopped on its way down has the rest to go.
        # A plan that was resumed part of the way up did not begin the upgrade.
        is_resumed = change.from_version in change.path
        return (is_resumed and self.way_back_from(change.from_version)) or change.from_version
