"""A team's opening summary and its weekly digest. Both are made of the answer's entries."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from bot.app.messages import Digest, Opening
from bot.app.reports.addon_summaries import summaries
from bot.app.reports.digest import WaitingCard
from bot.app.wording.addon_summaries import change_parts
from bot.app.wording.addons import standing
from bot.app.wording.phrases import ago, count, some, span
from bot.app.wording.titles import title
from bot.domain.assessment import Priority
from bot.slack.views.addons import addons_view, entry, report_buttons, report_head, report_title
from bot.slack.views.blocks import Block, View, paragraphs, section
from bot.slack.views.text import code, escape, lines, message_link, names


def opening_view(opening: Opening) -> View:
    report = opening.report
    clusters = count(len(report.clusters), "cluster")
    promise = (
        f"You will hear when one of them can take a new version of "
        f"{names(map(title, opening.addons))}."
    )
    return replace(
        addons_view(report),
        title=f"*eksbot is watching {clusters} for {escape(opening.team)}*",
        head=[*section(lines(promise, f"*Today · {standing(report)}*")), *report_head(report)],
        buttons=report_buttons(report),
    )


def digest_view(digest: Digest) -> View:
    report = digest.report
    every = [each for each in summaries(report) if each.priority is not Priority.CURRENT]
    required = sum(each.priority is Priority.REQUIRED for each in every)
    # For a target that gets no card, this is the only place where the team is told.
    entries = [entry(each, report, every_target=True) for each in every]
    first, rest = entries[:required], entries[required:]
    heading = (
        [section("*Other add-ons*" if first else "*Add-ons*")] if rest and digest.waiting else []
    )
    return View(
        title=report_title(report, f"Weekly digest for {digest.team}"),
        head=report_head(report),
        items=[*first, *_waiting(digest), *heading, *rest, *_changes(digest)],
        buttons=report_buttons(report),
    )


def _waiting(digest: Digest) -> Iterator[list[Block]]:
    if said := [_card(card, digest.report.now) for card in digest.waiting]:
        yield from paragraphs(["*Cards that wait*", *said])


def _card(card: WaitingCard, now: datetime) -> str:
    name = f"{title(card.addon)} {'rollback' if card.rollback else some(card.targets, 1)}".strip()
    label = message_link(card.channel, card.ts, name)
    asks = [
        f"{escape(ask.environment)} ({ask.clusters:,}) has waited {span(now - ask.since)} "
        f"for {count(ask.approvals, 'approval')}"
        for ask in card.asks
    ]
    state = "approved, and not finished" if card.approved else f"posted {ago(card.since, now)}"
    return f"⏳ {label}: {'; '.join(asks) or state}"


def _changes(digest: Digest) -> Iterator[list[Block]]:
    if not digest.since:
        return
    since = f"the last summary, {ago(digest.since, digest.report.now)}"
    said = [
        f"{escape(title(each.addon))}: {'; '.join(change_parts(each, code))}"
        for each in digest.changes
    ]
    yield from paragraphs([f"*Since {since}*", *said] if said else [f"No change since {since}."])
