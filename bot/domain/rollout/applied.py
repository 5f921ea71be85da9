"""What eksbot last did to each add-on, and which clusters it is working on now."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct

from bot.domain.fleet.clusters import Addon
from bot.domain.fleet.health import AddonState
from bot.domain.versions.ordering import above


class AlarmFailure(Struct, frozen=True):
    """A step that an alarm failed. EKS may have called it healthy throughout, so no poll knows."""

    version: str
    passed_at: datetime | None = None  # When a later bake of that version ended well.


@dataclass(frozen=True)
class Applied:
    cluster: str
    addon: str
    addon_arn: str
    plan: str
    before: str  # The version before the whole upgrade: where a rollback goes.
    sent: tuple[str, ...]
    rollback: bool = False
    by_api: bool = True
    ended_at: datetime | None = None  # None while a step runs.
    succeeded: bool = False
    trusted_in: str | None = None  # The environment in which a person approved an upgrade.
    reverted: bool = False
    started_ill: AddonState | None = None
    target: str | None = None  # Where the whole path leads.
    left_on: str | None = None  # The version that was seen when the step ended.
    alarms: tuple[AlarmFailure, ...] = ()  # The last few, in this plan or earlier ones.
    before_that: str | None = None  # Where a rollback goes if this plan installs nothing.
    rev: int = 0

    def alarm_on(self, addon: Addon, version: str | None) -> AlarmFailure | None:
        own = self.alarms if self.addon_arn == addon.arn else ()
        return next((alarm for alarm in own if alarm.version == version), None)

    def way_back_from(self, version: str) -> str | None:
        """None if this record does not know how the cluster came to that version."""
        if version in self.sent:
            # A rollback that stopped on its way down still has the rest of that way to go.
            return self.target if self.rollback else self.before
        return self.before_that if version == self.before and not self.succeeded else None

    def is_newer_than(self, read_at: datetime | None) -> bool:
        """Whether a read that began then may have missed some of this work."""
        return self.ended_at is None or read_at is None or read_at <= self.ended_at

    def has_landed_late(self, addon: Addon) -> bool:
        """Whether the last request has taken effect since its step ended without it."""
        given_up = self.ended_at is not None and not self.succeeded
        return given_up and addon.version == self.sent[-1] != self.left_on

    def was_undone(self, addon: Addon, read_at: datetime | None) -> bool:
        """Whether a later read found an older version back, and not by our own rollback."""
        upgraded = self.by_api and self.succeeded and not self.rollback
        # A pin may be older than the last upgrade, so anything lower counts too.
        lower = addon.version == self.before or above(self.sent[-1], addon.version)
        back = addon.arn == self.addon_arn and lower
        return upgraded and back and not self.is_newer_than(read_at)


class Lock(Struct, frozen=True):
    plan: str
    environment: str


@dataclass(frozen=True)
class Locks:
    """Each lock is also one of its environment's `max_parallel` slots."""

    held: Mapping[str, Lock] = field(default_factory=dict)  # By cluster.
    rev: int = 0
