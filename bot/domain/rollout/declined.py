"""The versions that a person has turned down, which `auto: patch` then leaves to a person."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Declined:
    """It names no team or card, so it outlasts a rename, and a withdrawal that is undone."""

    addon: str
    version: str
    clusters: tuple[str, ...] = ()
    rev: int = 0
