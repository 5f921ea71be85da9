"""A read that does not fit in one invocation stops, stores what it has, and queues the rest."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from bot.app.context import Context
from bot.app.jobs import ReadAccounts, ReadClusterFacts, ReadScope
from bot.app.ports import Conflict, Delete, readable
from bot.app.records.checkpoints import Checkpoint
from bot.app.timing import POLLER_TIMEOUT
from bot.domain.fleet.snapshot import POLL_INTERVAL, STALE_AFTER, Heartbeat
from bot.domain.ids import new_id

# No call begins after this. The rest of the timeout is for a call that hangs, and for the commit.
READING_TIME = POLLER_TIMEOUT * 0.6
# After this many, the next cycle takes over. Lambda stops a chain of 16 as a recursive loop.
_MOST_RESUMED = POLL_INTERVAL // READING_TIME


class Unfinished(Exception):
    """The read stopped at a checkpoint, and nothing is known of the source as a whole yet."""


def resume(ctx: Context, job: ReadScope | ReadAccounts | ReadClusterFacts) -> None:
    if job.resumed < _MOST_RESUMED:
        ctx.queues.send(replace(job, resumed=job.resumed + 1))


class ResumableRead:
    """One invocation's share of reading a source. Any job for that source carries the read on."""

    def __init__(self, ctx: Context, source: str) -> None:
        self._ctx, self._started = ctx, ctx.clock.now()
        self.beat = ctx.store.get(Heartbeat, source) or Heartbeat(source)
        self._stored = readable(ctx.store, Checkpoint, source) if self.beat.reading_since else []
        self.earlier = self._still_of_use()  # Oldest first.
        self.began = self.earlier[0].began if self.earlier else self._started

    def is_late(self) -> bool:
        return self._ctx.clock.now() - self._started > READING_TIME

    def checkpoint(self, index: int = 0) -> Checkpoint:
        now = self._ctx.clock.now()
        return Checkpoint(self.beat.source, new_id(now, index), self.began, now)

    def stop_at(self, parts: Iterable[Checkpoint], job: ReadScope | ReadAccounts) -> Unfinished:
        """If two jobs have read the same part, only the first to store it queues the rest."""
        store = self._ctx.store
        with suppress(Conflict):
            store.commit(replace(self.beat, reading_since=self.began))
            if not self.earlier:
                self._delete(readable(store, Checkpoint, self.beat.source))
            for part in parts:
                store.commit(part)
            resume(self._ctx, job)
        return Unfinished()

    def finish(self) -> None:
        self._delete(self._stored)

    def _still_of_use(self) -> list[Checkpoint]:
        parts = [part for part in self._stored if part.began == self.beat.reading_since]
        parts.sort(key=lambda part: part.saved_at)
        if not parts or self._started - parts[-1].saved_at >= STALE_AFTER:
            return []
        return [] if self.beat.tried_at and self.beat.tried_at > parts[0].began else parts

    def _delete(self, parts: Iterable[Checkpoint]) -> None:
        for part in parts:
            with suppress(Conflict):
                self._ctx.store.commit(Delete(part))
