"""What stands between a cluster and a later Kubernetes minor, in the order to deal with it."""

from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from bot.domain.readiness.facts import Minor


class Stage(StrEnum):
    """In the order of the checklist."""

    BLOCKER = "blocker"
    UNREAD = "not read"
    FIRST = "upgrade first"
    CONTROL_PLANE = "control plane"
    AFTER = "upgrade after"
    UNCHECKED = "not checked"
    FINE = "fine as it is"

    @cached_property
    def order(self) -> int:
        return list(Stage).index(self)


class Topic(StrEnum):
    KUBERNETES = "kubernetes"
    INSIGHT = "insight"
    ADDON = "add-on"
    NODES = "node group"


class Verdict(StrEnum):
    """Worst first."""

    BLOCKED = "blocked"
    UNKNOWN = "unknown"
    PREPARE = "steps come first"
    PARTLY_CHECKED = "ready as far as checked"
    READY = "ready"
    NOTHING_TO_DO = "nothing to upgrade to"

    @cached_property
    def order(self) -> int:
        return list(Verdict).index(self)


_VERDICTS = {
    Stage.BLOCKER: Verdict.BLOCKED,
    Stage.UNREAD: Verdict.UNKNOWN,
    Stage.FIRST: Verdict.PREPARE,
    Stage.UNCHECKED: Verdict.PARTLY_CHECKED,
}


class Item(Struct, frozen=True):
    stage: Stage
    topic: Topic
    subject: str  # The add-on, insight or node group. Empty: the whole topic.
    text: str  # Complete by itself.
    path: tuple[str, ...] = ()  # The add-on versions to apply in turn.
    remedy: tuple[str, ...] = ()  # What to do about it, a line each. Every blocker has some.


class Section(Struct, frozen=True):
    """One step of the control plane. It assumes that the sections before it were done."""

    kubernetes: str
    items: tuple[Item, ...]

    @property
    def verdict(self) -> Verdict:
        stages = {item.stage for item in self.items}
        return next((v for stage, v in _VERDICTS.items() if stage in stages), Verdict.READY)


class Checklist(Struct, frozen=True):
    kubernetes: str
    support: Minor | None = None  # Of the present minor.
    sections: tuple[Section, ...] = ()
    doubt: str | None = None  # Why the cluster, or which minors exist, cannot be relied on.

    @property
    def verdict(self) -> Verdict:
        verdicts = [section.verdict for section in self.sections]
        verdicts += [Verdict.UNKNOWN] if self.doubt else []
        return min(verdicts, key=lambda verdict: verdict.order, default=Verdict.NOTHING_TO_DO)
