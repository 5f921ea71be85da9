"""`/eks history`."""

from bot.app.answer.history import HISTORY_DEPTH, AuditHistory
from bot.app.wording.phrases import some
from bot.domain.audit import Action, Event
from bot.domain.fleet.clusters import cluster_name
from bot.slack.views.blocks import View, context, paragraphs
from bot.slack.views.text import code, dotted, escape, lines, local_time, names, who


def history_view(history: AuditHistory) -> View:
    subject = f" of {escape(' '.join(history.selector))}" if history.selector else ""
    if not history.events and history.complete and not history.unreadable:
        return View(f"Nothing is in the history{subject} yet.")
    depth = f"Only the newest {HISTORY_DEPTH:,} entries were searched; `eksbot audit` has all."
    head = [] if history.complete else context(depth)
    if history.unreadable:
        head += context(
            f"⚠️ Left out, since they cannot be read: {escape(some(history.unreadable))}"
        )
    return View(
        title=f"*History{subject}, newest first*",
        head=head,
        items=list(paragraphs(map(_event, history.events))),
    )


def _event(event: Event) -> str:
    versions = " → ".join(map(code, filter(None, (event.from_version, event.to_version))))
    return lines(
        dotted(
            f"*{event.action}*", event.rollback and "rollback", who(event.by), local_time(event.at)
        ),
        dotted(
            escape(event.addon or ""),
            versions,
            escape(_place(event)),
            names(map(cluster_name, event.clusters)),
            escape(event.detail),
        ),
    )


def _place(event: Event) -> str:
    """A block or a freeze that names no team is everyone's, and likewise for environments."""
    environment, team = event.environment, event.team
    if event.action in (Action.FREEZE, Action.UNFREEZE):
        environment = environment or "every environment"
    # The first release stored no team with an unblock or an unfreeze, so for those none is claimed.
    if event.action in (Action.FREEZE, Action.BLOCK):
        team = team or "all teams"
    return " ".join(filter(None, (environment and f"in {environment}", team and f"for {team}")))
