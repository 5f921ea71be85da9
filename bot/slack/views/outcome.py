"""The reply to a request for a card."""

from bot.app.approve.requests import RequestResult
from bot.app.wording.phrases import count
from bot.slack.views.blocks import View, paragraphs
from bot.slack.views.left_out import review_buttons
from bot.slack.views.text import escape, names


def outcome_view(outcome: RequestResult) -> View:
    posted = [f"<#{channel}> ({count(n, 'cluster')})" for channel, n in outcome.posted.items()]
    left_out = (
        f"{names(clusters, 12)}: {escape(why)}" for why, clusters in outcome.left_out.items()
    )
    title = f"A card is on its way to {', '.join(posted)}." if posted else "No new card was posted."
    if outcome.held:
        title += f" Rollouts of {names(dict.fromkeys(outcome.held))} are on hold."
    return View(
        title, items=[*paragraphs(left_out), *filter(None, [review_buttons(outcome.apart)])]
    )
