"""Slash commands and button presses, from the HTTP API."""

from typing import Any

from msgspec.structs import replace

from lambdas.starting import first_without_collecting, without_collecting

with without_collecting():
    from bot.adapters.store.lazy_catalogue import with_lazy_catalogues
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

    ctx = replace(wiring.ctx, store=wiring.table(with_lazy_catalogues))
    app = build_app(ctx, chat, require_ready)

    def handle(event: Event, context: Any) -> Event:
        return serve(
            app, lambda: wiring.slack_secret("signing_secret"), event, context.aws_request_id
        )

    return handle


handler = first_without_collecting(entry_point(build))
