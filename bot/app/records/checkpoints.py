"""What was read of a source that takes several invocations, as it is stored."""

from datetime import datetime

from msgspec import Struct

from bot.domain.fleet.clusters import Cluster


class Checkpoint(Struct, frozen=True):
    """Only the poller reads these, so a part of a source is never shown as the whole."""

    source: str
    id: str
    began: datetime  # When the first invocation began to read.
    saved_at: datetime
    clusters: tuple[Cluster, ...] = ()
    accounts: tuple[str, ...] = ()
    next_page: str | None = None  # Of the organization's accounts.
    rev: int = 0
