"""What the demo was asked to run with."""

from pathlib import Path

from bot.domain.private import Private


class CannotStart(Exception):
    """Its text is one line, for the person who ran the command."""


class Options(Private, frozen=True):
    config: Path | None
    catalogue: Path | None
    port: int
    signing_secret: str | None
    eks_url: str | None
    slack_url: str | None
    registry_url: str | None
