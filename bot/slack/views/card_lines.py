"""What a card and a round both say of an add-on, and of clusters that no plan speaks for."""

from collections.abc import Iterator

from msgspec import Struct

from bot.app.messages import CardView
from bot.app.wording.addons import distance_text
from bot.app.wording.cards import FATES, NOT_THE_PICK, obstacle_text
from bot.app.wording.notes import note_text
from bot.app.wording.phrases import count
from bot.domain.news.cards import EntryStatus, Fate
from bot.domain.news.offers import Offer, Route
from bot.domain.rollout.progress import ClusterState
from bot.domain.versions.addons import release_notes
from bot.domain.versions.note_codes import NoteCode
from bot.domain.versions.ordering import distance, sort_key
from bot.slack.views.plan import SAYINGS, say
from bot.slack.views.risk import card_risk_lines, verdict_lines
from bot.slack.views.text import code, dotted, escape, link, names
from bot.slack.views.trouble import experience_text, hold_line, roughly

_MOST_WARNINGS, _TARGETS_A_LINE_EACH = 4, 3
_CLOSED = {
    EntryStatus.SUPERSEDED: "⏭️ superseded by a newer card",
    EntryStatus.SKIPPED: "⏭️ skipped",
    EntryStatus.LAPSED: "⚪ no longer applies",
}
_BY_HAND = SAYINGS | {
    ClusterState.HEALTHY: "✅ on it, and healthy",
    ClusterState.UNHEALTHY: "🔴 on it, and in trouble",
}


class AddonLines(Struct, frozen=True):
    """All that is said of an add-on between its holds and its plans."""

    verdicts: list[str]
    warnings: list[str]
    targets: list[str]

    @classmethod
    def of(cls, view: CardView) -> "AddonLines":
        warnings = [*card_risk_lines(view.urged), *_warning_lines(view)]
        return cls(verdict_lines(view.urged), warnings, list(filter(None, _targets(view))))

    @property
    def all(self) -> list[str]:
        return [*self.verdicts, *self.warnings, *self.targets]


def hold_lines(view: CardView) -> list[str]:
    """They come before all else, and are never left to Details: an approval is given with them."""
    return [*map(hold_line, view.holds), *(f"⚠️ {say(why)}" for why in view.withdrawals)]


def _targets(view: CardView) -> Iterator[str]:
    by_target: dict[str, list[Offer]] = {}
    for entry in view.offered:
        if entry.target:
            by_target.setdefault(entry.target, []).append(entry)
    targets = sorted(by_target, key=sort_key, reverse=True)
    if len(targets) > _TARGETS_A_LINE_EACH:
        yield "To " + ", ".join(f"{code(v)} ({len(by_target[v]):,})" for v in targets)
        well = sum(view.experience[v].clusters for v in targets if v in view.experience)
        yield f"Healthy on {roughly(well)} in all" if view.experience else ""
        return
    for target in targets:
        entries, notes = by_target[target], release_notes(view.card.addon, target)
        defaults = sum(entry.is_default for entry in entries)
        distances = {distance(entry.installed, target) for entry in entries}
        steps, known = max(len(entry.path) for entry in entries), view.experience.get(target)
        yield dotted(
            f"To {code(target)}",
            len(targets) > 1 and count(len(entries), "cluster"),
            len(distances) == 1 and distance_text(distances.pop()),
            steps > 1 and f"{'up to ' if len(entries) > 1 else ''}{steps} steps to go",
            defaults and "AWS's default" + ("" if defaults == len(entries) else f" on {defaults}"),
            known and (experience_text(known) or "no cluster is seen healthy on it yet"),
            notes and link(notes, "Release notes"),
        )


def _warning_lines(view: CardView) -> list[str]:
    """Each once, with the clusters that it is about. Those that can stop an upgrade come first."""
    alike: dict[str, list[str]] = {}
    # The notes of a cluster in a rollout are from before it, and its plan's line is fresher.
    taken_up = {each.change.cluster for each in view.clusters if each.is_planned}
    for warnings in (_obstacles, _notes):
        for entry in (
            e for e in view.offered if warnings is _obstacles or e.cluster not in taken_up
        ):
            for text in warnings(view, entry):
                alike.setdefault(text, []).append(entry.name)
    everyone = len(view.offered)
    shown = [
        text if len(found) == everyone > 1 else f"{text} ({names(found, 3)})"
        for text, found in alike.items()
    ]
    if len(shown) <= _MOST_WARNINGS:
        return shown
    return [*shown[: _MOST_WARNINGS - 1], f"⚠️ {len(shown) - _MOST_WARNINGS + 1} more in Details"]


def _obstacles(view: CardView, entry: Offer) -> Iterator[str]:
    if entry.obstacle and entry.route is not Route.OTHER_TEAM:
        yield f"⚠️ {escape(obstacle_text(entry.obstacle))}"
    yield from (f"⚠️ {escape(each)}" for each in (entry.settings.warnings if entry.settings else ()))
    if entry.fell_from:
        fate = view.fates.get((entry.cluster, entry.fell_from))
        # A note on the blocked version says the same, with the reason.
        blocked = (note.version for note in entry.notes if note.code is NoteCode.BLOCKED)
        if fate is not Fate.BLOCKED or entry.fell_from not in blocked:
            yield f"↩️ {code(entry.fell_from)} is {FATES[fate] if fate else NOT_THE_PICK}"


def _notes(view: CardView, entry: Offer) -> Iterator[str]:
    return (f"ℹ️ {escape(note_text(note))}" for note in entry.notes)


def unplanned_lines(view: CardView) -> Iterator[str]:
    """One line for each environment and state."""
    planned = {(c.change.cluster, c.change.target) for c in view.clusters}
    planned |= {
        (change.cluster, change.target)
        for progress in view.plans
        if progress.plan.is_live
        for change in progress.plan.changes
    }
    order = {name: index for index, name in enumerate(view.environments)}
    alike: dict[tuple[str, str], list[str]] = {}
    for entry in sorted(view.entries, key=lambda e: order.get(e.environment or "", len(order))):
        if (entry.cluster, entry.goal) not in planned:
            key = (entry.environment or "no environment", _saying(view, entry))
            alike.setdefault(key, []).append(entry.name)
    for (environment, saying), clusters in alike.items():
        mark, _, words = saying.partition(" ")
        yield f"{mark} *{escape(environment)} ({len(clusters):,})*: {words} · {names(clusters, 3)}"


def _saying(view: CardView, entry: Offer) -> str:
    if state := view.by_hand.get(entry):
        return _BY_HAND[state]
    if not entry.is_open:
        return _CLOSED[entry.status]
    if entry.route is Route.OTHER_TEAM and entry.obstacle:
        return f"👥 {escape(obstacle_text(entry.obstacle))}"
    if entry.unknown:
        return "❔ cannot be read now"
    if not entry.path:
        return "⚪ no version to move to"
    if entry.route is Route.APPROVAL:
        return "⚠️ cannot be approved now"
    how = "🛠️ to do by hand" if entry.managed else "🛠️ self-managed, to adopt by hand"
    return dotted(how, entry.frozen and say(entry.frozen))
