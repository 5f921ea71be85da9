"""A team's opening summary and its weekly digest. Both are made of the answer's entries."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from bot.app.messages import Digest, HoldView, OpenCard, Opening
from bot.app.reports.addon_summaries import summaries
from bot.app.wording.addon_summaries import change_parts
from bot.app.wording.addons import standing
from bot.app.wording.phrases import ago, count, span
from bot.app.wording.reasons import waiting_word
from bot.app.wording.titles import title
from bot.domain.assessment import Priority
from bot.domain.rollout.progress import PlanProgress, PlanState
from bot.slack.views.addons import addons_view, entry, report_buttons, report_head, report_title
from bot.slack.views.blocks import Block, View, paragraphs, section
from bot.slack.views.headline import headline
from bot.slack.views.text import code, dotted, escape, lines, local_time, message_link, names
from bot.slack.views.trouble import hold_line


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
    """Trouble comes before any card that asks for an approval."""
    report = digest.report
    every = [each for each in summaries(report) if each.priority is not Priority.CURRENT]
    troubled = sum(each.priority.is_trouble for each in every)
    # For a target that gets no card, this is the only place where the team is told.
    entries = [entry(each, report, every_target=True) for each in every]
    first, rest = entries[:troubled], entries[troubled:]
    told = {(hold.addon, hold.version) for each in every[:troubled] for hold in each.holds[:1]}
    holds = _holds(hold for hold in digest.holds if (hold.addon, hold.version) not in told)
    between = [*_cards(digest)]
    heading = [section("*Other add-ons*" if first else "*Add-ons*")] if rest and between else []
    return View(
        title=report_title(report, f"Weekly digest for {digest.team}"),
        head=report_head(report),
        items=[*first, *holds, *between, *heading, *rest],
        # It is never cut, since See all cannot work it out again.
        foot=[block for item in _changes(digest) for block in item],
        buttons=report_buttons(report),
    )


def _holds(holds: Iterable[HoldView]) -> Iterator[list[Block]]:
    """Those that no entry shows, such as one whose version is no longer the target."""
    unhealed_first = sorted(holds, key=lambda h: not any(c.is_unhealed for c in h.casualties))
    return paragraphs(hold_line(hold, in_digest=True) for hold in unhealed_first)


def _cards(digest: Digest) -> Iterator[list[Block]]:
    if said := [_card(card, digest.report.now) for card in digest.cards]:
        yield from paragraphs(["*Open cards*", *said])


def _card(each: OpenCard, now: datetime) -> str:
    """Its own headline, and then what each environment waits for."""
    card, view = each.card, each.view
    posted = message_link(each.channel, each.ts, f"posted {ago(card.created_at, now)}")
    if not view:
        return dotted(f"❔ The card for {escape(title(card.addon))} cannot be read now", posted)
    by, until = card.snoozed_by, card.snoozed_until
    snoozed = by and until and f"snoozed by {escape(by.name)} until {local_time(until)}"
    live = sorted((p for p in view.plans if p.plan.is_live), key=lambda p: p.plan.environment)
    plans = (f"• {_plan(progress, each, now)}" for progress in live)
    return lines(dotted(headline(view), snoozed, posted), *plans)


def _plan(progress: PlanProgress, card: OpenCard, now: datetime) -> str:
    """The card's own line for a plan mentions its voters, and a digest mentions nobody."""
    plan = progress.plan
    subject = f"{escape(plan.environment)} ({len(plan.changes):,})"
    waits = waiting_word(progress.waits)
    if progress.state is PlanState.RUNNING:
        return f"{subject} is under way"
    if progress.state is not PlanState.OFFERED:
        return f"{subject} is approved: {waits}"
    if plan.auto:
        return f"{subject} starts by itself (auto: patch)"
    approvals = count(
        plan.approvals - len(plan.votes), "more approval" if plan.votes else "approval"
    )
    if card.card.snoozed_until or progress.holds:
        return f"{subject} would need {approvals}{', despite the hold' if progress.holds else ''}"
    asked = f"{subject} has waited {span(now - card.asked[plan.id])} for {approvals}"
    return dotted(asked, waits != waiting_word(()) and waits)


def _changes(digest: Digest) -> Iterator[list[Block]]:
    if not digest.since:
        return
    since = f"the last summary, {ago(digest.since, digest.report.now)}"
    said = [
        f"{escape(title(each.addon))}: {'; '.join(change_parts(each, code))}"
        for each in digest.changes
    ]
    yield from paragraphs([f"*Since {since}*", *said] if said else [f"No change since {since}."])
