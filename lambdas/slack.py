"""Slash commands and button presses, from the HTTP API."""

from typing import Any

from bot.adapters.store.migration.marker import MOVING
from bot.domain.errors import Refused
from bot.slack.api import SlackApi
from bot.slack.app import build_app
from bot.slack.gateway import serve
from lambdas.wiring import Event, Handler, Wiring, entry_point


def build(wiring: Wiring) -> Handler:
    chat = SlackApi(lambda: wiring.slack_secret("bot_token"), wiring.settings.slack_url, timeout=2)

    def require_ready() -> None:
        if wiring.waits_for_migration():
            raise Refused(MOVING)

    app = build_app(wiring.ctx, chat, require_ready)

    def handle(event: Event, context: Any) -> Event:
        return serve(
            app, lambda: wiring.slack_secret("signing_secret"), event, context.aws_request_id
        )

    return handle


handler = entry_point(build)
