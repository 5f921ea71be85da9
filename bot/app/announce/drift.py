"""Noticing that something else, such as Terraform, has undone an upgrade."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.app.assessment import FleetAssessment
from bot.app.boundary import Failures
from bot.app.context import Context
from bot.app.messages import Chat, Note
from bot.app.records.applied import AppliedIndex
from bot.app.records.failures import Work
from bot.app.records.outbox import OutboxMessage
from bot.domain.audit import Action, Event
from bot.domain.fleet.clusters import cluster_name
from bot.domain.ids import new_id
from bot.domain.people import OUTSIDE
from bot.domain.rollout.applied import Applied
from bot.domain.wording import some

_A_COMMIT = 90  # A transaction takes at most 100 items.


def notice_reverts(
    ctx: Context, chat: Chat, assessment: FleetAssessment, failures: Failures
) -> AppliedIndex:
    """Returns what eksbot last did to each add-on, with the reverted ones marked."""
    index = {(applied.cluster, applied.addon): applied for applied in failures.readable(Applied)}
    undone: dict[tuple[str, str, str], list[Applied]] = {}
    for applied in index.values():
        cluster = assessment.fleet.by_arn.get(applied.cluster)
        addon = cluster.addon(applied.addon) if cluster else None
        if applied.reverted or not cluster or not addon:
            continue
        team = assessment.place(cluster).lead
        # A poll is a live read, and only one that began after our step had ended counts.
        if team and applied.was_undone(addon, assessment.fleet.polled_at(cluster, addon.name)):
            key = (team.name, applied.addon, addon.version or "")
            undone.setdefault(key, []).append(replace(applied, reverted=True))
    for (team_name, name, version), found in undone.items():
        for start in range(0, len(found), _A_COMMIT):
            batch = found[start : start + _A_COMMIT]
            with failures.boundary(Work.REVERTS, name, team_name):
                _tell(ctx, chat, team_name, version, batch, assessment.now)
            # Marked even if that failed, so that eksbot does not upgrade it again by itself.
            index.update({(applied.cluster, name): applied for applied in batch})
    return index


def _tell(
    ctx: Context, chat: Chat, team: str, version: str, batch: Sequence[Applied], now: datetime
) -> None:
    name, clusters = batch[0].addon, tuple(applied.cluster for applied in batch)
    note = Note(
        (
            f"{name} is back on {version} on {some(map(cluster_name, clusters), 10)}, "
            "after eksbot upgraded it.",
            "Something else manages it, perhaps Terraform or CloudFormation. Change the "
            "version there, or use apply: pull-request. eksbot will not upgrade it "
            "automatically again until a person approves.",
        )
    )
    key = new_id("reverted", name, clusters[0], batch[0].plan)
    event = Event(
        now,
        Action.OUTSIDE_CHANGE,
        OUTSIDE,
        "our upgrade was undone",
        clusters,
        name,
        to_version=version,
    )
    ctx.store.commit(*batch, event, OutboxMessage(key, team, chat.render(note), now))
