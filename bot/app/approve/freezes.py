"""Freeze and unfreeze: approvers for their own teams, admins for all."""

import re
from collections.abc import Iterable, Sequence
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from bot.app.approve.authority import Authority
from bot.app.approve.controls import (
    Edited,
    commit,
    liftable,
    lifting,
    reply,
    scopes_of,
    team_names,
    within_limit,
)
from bot.app.wording import controls as words
from bot.domain.audit import Action, Event
from bot.domain.errors import BadRequest
from bot.domain.fleet.controls import Controls, Freeze
from bot.domain.ids import new_id

_ID = re.compile(r"[0-9a-f]{20}")


class WhichFreeze(Struct, frozen=True):
    """Nothing was lifted, because it is unclear which freeze is meant."""

    why: str
    choices: tuple[Freeze, ...]  # What the asker may lift: their own first, then the newest.


class _Unclear(Exception):
    def __init__(self, question: WhichFreeze) -> None:
        self.question = question


def freeze_id(freeze: Freeze) -> str:
    """The same for every team that one command froze an environment for."""
    return new_id(freeze.at, freeze.by.id, freeze.environment, freeze.until, freeze.reason)


def freeze(
    who: Authority, environments: Sequence[str], length: timedelta | None, reason: str
) -> tuple[str, list[Freeze]]:
    """With no environments, it holds them all. Returns the reply, and a freeze for each place."""
    now, matches = who.ctx.clock.now(), who.ctx.config.environment_matches
    until = now + length if length else None
    event = Event(now, Action.FREEZE, who.person, f"{words.extent(until)}: {reason}")
    with who.audited("freeze", replace(event, environment=", ".join(environments) or None)):
        scopes = scopes_of(who)
    places: Sequence[str | None] = environments or [None]
    new = [
        Freeze(name, until, reason, team_scope, who.person, now, matches[name] if name else None)
        for name in places
        for team_scope in scopes
    ]
    events = [replace(event, environment=name, team=team_names(scopes)) for name in places]

    def edit(controls: Controls) -> Edited:
        # A second freeze never shortens the first: both stand, each until its own end.
        kept = [freeze for freeze in controls.freezes if freeze.in_force(now)]
        return replace(controls, freezes=within_limit([*kept, *new])), events

    commit(who, edit)
    return reply(who, words.frozen(environments, team_names(scopes), until)), _distinct(new)


def unfreeze(who: Authority, names: Sequence[str]) -> str | WhichFreeze:
    """Each name is an environment, a freeze's id or `all`. With none, only one freeze may stand."""
    now, matches = who.ctx.clock.now(), who.ctx.config.environment_matches
    configured = ", ".join(name for name in names if name in matches)
    event = Event(now, Action.UNFREEZE, who.person, environment=configured or None)
    lifted: list[Freeze] = []

    def edit(controls: Controls) -> Edited:
        standing = [freeze for freeze in controls.freezes if freeze.in_force(now)]
        if why := _why_unclear(who, names, standing):
            allowed = _distinct(liftable(who, standing, BadRequest(words.NOTHING_FROZEN), event))
            allowed.sort(key=lambda f: (f.by.id == who.person.id, f.at), reverse=True)
            raise _Unclear(WhichFreeze(reply(who, why), tuple(allowed)))
        meant = [f for f in standing if not names or any(_means(who, n, f) for n in names)]
        lifted[:] = liftable(who, meant, BadRequest(words.NOTHING_FROZEN), event)
        events = [
            lifting(replace(event, environment=name), [f for f in lifted if f.environment == name])
            for name in dict.fromkeys(freeze.environment for freeze in lifted)
        ]
        return replace(controls, freezes=tuple(f for f in standing if f not in lifted)), events

    try:
        left = commit(who, edit).freezes
    except _Unclear as unclear:
        return unclear.question
    renamed = ([each.under(matches) for each in freezes] for freezes in (lifted, left))
    return reply(who, words.unfrozen(*renamed))


def _why_unclear(who: Authority, names: Sequence[str], standing: Sequence[Freeze]) -> str | None:
    """One unknown word lifts nothing, since it may change the meaning, as in `all but prod`."""
    if not names:
        several = len(_distinct(standing))
        return words.several_freezes(several) if several > 1 else None
    places = (*who.ctx.config.environments, words.EVERYTHING)
    unmatched = [name for name in names if not any(_means(who, name, f) for f in standing)]
    if unknown := next((name for name in unmatched if name not in places), None):
        if _ID.fullmatch(unknown):
            return words.FREEZE_OVER
        return words.no_such_environment(unknown)
    if len(unmatched) == len(names):
        return words.no_freeze_of(unmatched)
    return None


def _means(who: Authority, name: str, freeze: Freeze) -> bool:
    """An environment that was renamed during its freeze goes by either name."""
    matches = who.ctx.config.environment_matches
    if name.lower() == "all" and name not in matches:
        return True
    known_as = (freeze.environment, freeze.under(matches).environment, freeze_id(freeze))
    return name.lower() in ((each or words.EVERYTHING).lower() for each in known_as)


def _distinct(freezes: Iterable[Freeze]) -> list[Freeze]:
    return list({freeze_id(freeze): freeze for freeze in freezes}.values())
