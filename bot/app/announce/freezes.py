"""Telling each team's channel that its clusters are frozen, and that the freeze has lifted."""

from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from bot.app.assessment import FleetAssessment
from bot.app.boundary import Failures
from bot.app.context import Context
from bot.app.messages import Chat, Note
from bot.app.records.failures import Work
from bot.app.records.outbox import OutboxMessage
from bot.app.wording import controls as words
from bot.config.model import Team
from bot.domain.fleet.controls import Freeze
from bot.domain.ids import new_id

_NEWS_FOR = timedelta(days=1)  # An older freeze that a team first meets is taken in silently.


class AnnouncedFreezes(Struct, frozen=True):
    team: str
    freezes: tuple[Freeze, ...] = ()
    rev: int = 0


def post_freezes(
    ctx: Context,
    chat: Chat,
    assessment: FleetAssessment,
    announced: list[AnnouncedFreezes],
    failures: Failures,
) -> None:
    """`announced` was read before `assessment`."""
    now, memories = assessment.now, {memory.team: memory for memory in announced}
    in_force = [freeze for freeze in assessment.fleet.controls.freezes if freeze.in_force(now)]
    for team in ctx.config.teams:
        if (team.name,) in failures.unreadable(AnnouncedFreezes):
            continue
        memory = memories.get(team.name) or AnnouncedFreezes(team.name)
        known, standing = {_identity(f): f for f in memory.freezes}, set(map(_identity, in_force))
        new = [f for f in in_force if _identity(f) not in known and _holds(f, team, assessment)]
        kept = [freeze for identity, freeze in known.items() if identity in standing]
        lines = [
            *(
                words.freeze_lifted(freeze)
                for identity, freeze in known.items()
                if identity not in standing
            ),
            *(words.freeze_began(freeze) for freeze in new if now - freeze.at < _NEWS_FOR),
        ]
        if len(kept) < len(known) and kept:
            lines.append(words.ANOTHER_FREEZE)
        if lines or new:
            with failures.boundary(Work.DIGEST, "freezes", team.name):
                key = new_id(team.name, "freezes", memory.rev)
                told = (
                    [OutboxMessage(key, team.name, chat.render(Note(tuple(lines))), now)]
                    if lines
                    else []
                )
                ctx.store.commit(replace(memory, freezes=(*kept, *new)), *told)


def _identity(freeze: Freeze) -> str:
    """The same after its environment is renamed."""
    return new_id(
        freeze.at, freeze.applies_to.team, freeze.former_environment or freeze.environment
    )


def _holds(freeze: Freeze, team: Team, assessment: FleetAssessment) -> bool:
    places = ((cluster, assessment.place(cluster)) for cluster in assessment.clusters_of(team))
    return any(freeze.covers(c, place.environment or "", place.team_names) for c, place in places)
