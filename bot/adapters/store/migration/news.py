"""Cards and what teams were told, such that nothing is told again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from bot.adapters.store.migration.old_items import Json
from bot.adapters.store.migration.pins import as_found_again
from bot.domain.news.cards import CardNote, NoteKind, ReplyKind
from bot.domain.pins.index import Pin
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.reasons import NEEDS_A_PERSON, Code
from bot.domain.rollout.runs import Run

_STALLS_AFTER = timedelta(days=1)
_ABOUT_A_STEP = (f"{ReplyKind.FAILED} ", f"{ReplyKind.SLOW} ")


def card_from(old: Json, plans: Sequence[Plan], calls: Iterable[str], now: datetime) -> Json:
    """`plans` are its own, as they are once moved. `calls` are their `calls_for_help`."""
    said = {*map(_without_attempt, old["said"]), *_said_of_entries(old["entries"])}
    said.update(_said_of_plans(plans, now))
    if any(key.startswith(f"{ReplyKind.HELP} ") for key in said):
        said.update(calls)
    is_cancelled = any(p.ending and p.ending.reason.code is Code.CANCELLED for p in plans)
    return old | {
        "said": said,
        "notes": [CardNote(NoteKind.VERBATIM, text=old["note"])] if old["note"] else [],
        "entries": [
            entry | {"status": entry["standing"], "trouble": _trouble(entry["trouble"])}
            for entry in old["entries"]
        ],
        "round": old.get("bundle", ()),
        "auto_stopped": bool(old["skipped_by"] or old["snoozed_until"] or is_cancelled),
    }


def told_from(old: Json, declined: Mapping[str, Iterable[str] | None]) -> Json:
    """`declined` has the clusters of each version. None: they cannot be read, so it is all."""
    versions: dict[str, set[str]] = {}
    for version, clusters in declined.items():
        for cluster in old["clusters"] if clusters is None else clusters:
            versions.setdefault(cluster, set()).add(version)
    told = {
        cluster: each | {"trouble": _trouble(each["trouble"])}
        for cluster, each in old["clusters"].items()
    }
    return old | {"clusters": told, "declined": versions}


def _trouble(stored: str | None) -> str | None:
    """A withdrawn version was once called unknown."""
    is_old_word = stored and stored.startswith("unknown")
    return stored.replace("unknown", "withdrawn", 1) if stored and is_old_word else stored


def _without_attempt(key: str) -> str:
    return key.rpartition(" ")[0] if key.startswith(_ABOUT_A_STEP) else key


def _said_of_entries(entries: Iterable[Json]) -> Iterator[str]:
    """An entry's own fields used to record these."""
    for entry in (entry for entry in entries if entry["target"]):
        subject = f"{entry['target']} {entry['cluster']}"
        if entry["is_default"]:
            yield ReplyKind.NEW_DEFAULT.key(subject)
        is_offered = entry["standing"] == "open" or entry.get("suspended")
        if is_offered and entry["pinned"] and not entry["path"]:
            yield ReplyKind.UNAVAILABLE.key(subject)


def _said_of_plans(plans: Iterable[Plan], now: datetime) -> Iterator[str]:
    for plan in plans:
        code = plan.ending.reason.code if plan.ending else None
        # The team was told of the halt. That a pull request now closes is still news.
        if code in (Code.STEP_FAILED, Code.ON_HOLD) and not plan.proposal:
            yield ReplyKind.ENDED.key(plan.id)
        if plan.goes_on and now - (plan.approved_at or now) >= _STALLS_AFTER:
            yield ReplyKind.HELP.key(f"{plan.id} stalled")


def calls_for_help(runs: Iterable[Run], pins: Sequence[Pin]) -> Iterator[str]:
    """The old keys were made from the replies' words, so all that a run waits for counts."""
    for run in runs:
        for reason in (each for each in run.reasons if each.code in NEEDS_A_PERSON):
            # A run keeps its old sentence until the upgrader has looked at it again.
            yield ReplyKind.HELP.key(f"{run.plan} {reason.key}")
            yield ReplyKind.HELP.key(f"{run.plan} {as_found_again(reason, pins).key}")
