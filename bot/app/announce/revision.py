"""Noting in the audit log that eksbot was deployed with another configuration."""

from msgspec import Struct

from bot.app.announce.settings_diff import Sections, differences, sections_of
from bot.app.context import Context
from bot.app.wording import audit
from bot.domain.audit import Action, Event
from bot.domain.people import Person

DEPLOYMENT = Person("deployment", "a deployment")

_CHANGES_AN_EVENT, _MOST_EVENTS = 10, 90  # The events share one transaction.
_LONGEST_CHANGE = 10_000  # Ten of them fit in an item, however they compress.


class Revision(Struct, frozen=True):
    """The configuration that was last deployed."""

    sections: Sections
    rev: int = 0


def note_configuration(ctx: Context) -> None:
    known, sections = ctx.store.get(Revision), sections_of(ctx.config)
    if known and known.sections == sections:
        return
    details = [audit.INSTALLED]
    if known:
        details = _details(list(differences(known.sections, sections)))
    events = (Event(ctx.clock.now(), Action.CONFIGURATION, DEPLOYMENT, text) for text in details)
    ctx.store.commit(Revision(sections, known.rev if known else 0), *events)


def _details(changes: list[str]) -> list[str]:
    changes = [
        change if len(change) <= _LONGEST_CHANGE else f"{change[:_LONGEST_CHANGE]}…"
        for change in changes
    ]
    most = _CHANGES_AN_EVENT * _MOST_EVENTS - 1
    if left_out := changes[most:]:
        changes = [*changes[:most], audit.more_changes(len(left_out))]
    return [
        audit.configuration_changed(changes[start : start + _CHANGES_AN_EVENT])
        for start in range(0, len(changes), _CHANGES_AN_EVENT)
    ]
