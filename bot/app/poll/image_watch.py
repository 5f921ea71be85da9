"""Image repositories in the store. They are kept apart from the fleet, and hold up nothing."""

from contextlib import suppress

from msgspec.structs import replace

from bot.app.context import Context, log
from bot.app.jobs import ReadRepository
from bot.app.ports import Conflict
from bot.app.records.images import ImageHeartbeat
from bot.app.reports.images import Registry, read_repository, repository_source
from bot.app.wording.unread import why_text
from bot.domain.read_problems import ReadCode, ReadProblem
from bot.domain.versions.image_repositories import ImageRepository


def poll_repository(ctx: Context, registry: Registry, job: ReadRepository) -> None:
    name, began = job.repository, ctx.clock.now()
    beat = ctx.store.get(ImageHeartbeat, name) or ImageHeartbeat(name)
    known = ctx.store.get(ImageRepository, name)
    fresh = read_repository(registry, name, known, began)
    if fresh.error:
        cause = why_text(fresh.error)
        log.warning("read failed", extra={"source": repository_source(name), "cause": cause})
    lacks_manifests = (
        isinstance(fresh.error, ReadProblem) and fresh.error.code is ReadCode.MANIFESTS
    )
    listed = not fresh.error or lacks_manifests
    beat = replace(
        beat,
        tried_at=began,
        read_at=began if listed else beat.read_at,
        error=None if listed else fresh.error,
    )
    # The beat was read first, so a late job conflicts rather than putting old tags back.
    with suppress(Conflict):
        ctx.store.commit(beat, *([] if fresh == known else [fresh]))
