"""One command being answered, and the arguments that several commands share."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from bot.app.approve.authority import Authority
from bot.app.assessment import FleetAssessment
from bot.app.context import Context
from bot.app.records.fleet import load_assessment
from bot.app.reports.catalogue import AddonCatalogues, ask_catalogue
from bot.config.model import Team
from bot.domain.errors import BadRequest
from bot.domain.fleet.clusters import Cluster
from bot.slack.words import Words

T = TypeVar("T")


class Usage(Exception):
    """The command's words are too few or too many."""


class TypedCommand(Struct, frozen=True, dict=True):
    who: Authority
    words: Words
    response_url: str
    page: int = 1  # Needed only by an answer that is sent later.

    @property
    def ctx(self) -> Context:
        return self.who.ctx

    @cached_property
    def assessment(self) -> FleetAssessment:
        return load_assessment(self.ctx)

    @property
    def team(self) -> Team | None:
        """The channel's team. A channel that several share speaks for none of them."""
        teams = self.ctx.config.teams_in(self.who.asker.channel)
        return teams[0] if len(teams) == 1 else None

    def arguments(self, least: int = 0, most: int | None = None) -> tuple[str, ...]:
        found = self.words.arguments
        if len(found) < least or (most is not None and len(found) > most):
            raise Usage
        return found

    def listing(self, addon: str, selected: Sequence[Cluster] | None = None) -> AddonCatalogues:
        """A slip draws what the selected clusters have, or else what this team's are offered."""
        assessment, team = self.assessment, self.team
        clusters = selected or (assessment.clusters_of(team) if team else None) or None
        return ask_catalogue(assessment.fleet, addon, assessment.now, clusters, bool(selected))

    def reading(self, selector: Sequence[str], ask: Callable[[Sequence[str]], T]) -> T:
        """`*pay*` is bold if that matches something, else a glob. Only reads may guess so."""
        try:
            return ask(selector)
        except BadRequest as error:
            globs = [f"*{word}*" if word in self.words.starred else word for word in selector]
            try:
                return ask(globs)
            except BadRequest:
                raise error from None
