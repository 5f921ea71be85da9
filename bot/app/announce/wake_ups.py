"""What the notifier does when it is woken: a pass, unless a later one has served already."""

from datetime import datetime

from bot.app.announce.notifier import announce
from bot.app.context import Context
from bot.app.jobs import Announce
from bot.app.messages import Chat
from bot.app.ports import Eks
from bot.app.records.outbox import OutboxMessage


class WakeUps:
    """Hundreds can come at once, as when a rollout ends in many accounts. One pass serves them."""

    def __init__(self, ctx: Context, eks: Eks, chat: Chat) -> None:
        self._ctx, self._eks, self._chat = ctx, eks, chat
        self._seen_until: datetime | None = None  # When this process's last whole pass began.

    def answer(self, job: Announce) -> list[OutboxMessage] | None:
        """After a pass, returns the messages that Slack has not taken."""
        if job.changed_at and self._seen_until and job.changed_at < self._seen_until:
            return None
        began = self._ctx.clock.now()
        undelivered = announce(self._ctx, self._eks, self._chat, job)
        if not job.teams:
            self._seen_until = began
        return undelivered
