"""The one place where adapters are plugged into ports. Each is made when it is first needed."""

import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

from bot.adapters.aws import Aws, Session
from bot.adapters.clock import SystemClock
from bot.adapters.config_json import load_config
from bot.adapters.queues import SqsQueues
from bot.adapters.sdk import BotocoreSession
from bot.adapters.secrets import Secrets
from bot.adapters.store.items import Parse, record_from
from bot.adapters.store.migration.marker import Marker
from bot.adapters.store.requests import TableRequests
from bot.adapters.store.table import Table
from bot.app.context import Context, log
from bot.app.jobs import Announce
from bot.app.ports import Clock
from lambdas.logs import JsonLogs
from lambdas.settings import Settings
from lambdas.starting import without_collecting

Event = dict[str, Any]
Handler = Callable[[Event, Any], Event]


class Wiring:
    def __init__(self, environ: Mapping[str, str], session: Session, clock: Clock) -> None:
        self.settings = settings = Settings.read(environ)
        self.aws = Aws(session, settings.account, settings.region, self._accounts_in)
        self.secret = Secrets(lambda: self.aws.client("secretsmanager", settings.region)).get
        self.ctx = Context(
            config=load_config(Path(settings.config).read_bytes()),
            own_account=settings.account,
            clock=clock,
            store=self.table(),
            queues=SqsQueues(
                client=lambda: self.aws.client("sqs", settings.region),
                poll=settings.poll_queue,
                notify=settings.notify_queue,
                upgrade=settings.upgrade_queue,
            ),
            longest_gap=timedelta(seconds=int(settings.longest_gap)),
        )
        self.requests = TableRequests(self.aws.client("dynamodb", settings.region), settings.table)
        self.marker = Marker(self.requests)

    def waits_for_migration(self) -> bool:
        """If so, the notifier is woken to do it."""
        if is_waiting := not self.marker.is_finished():
            self.ctx.queues.send(Announce())
        return is_waiting

    def table(self, parse: Parse = record_from) -> Table:
        client = self.aws.client("dynamodb", self.settings.region)
        return Table(client, self.settings.table, parse)

    def slack_secret(self, key: str) -> str:
        return self.secret(self.settings.slack_secret).get(key, "")

    def _accounts_in(self, region: str) -> list[str]:
        from bot.app.records.fleet import accounts_in  # A vote has no use for the fleet.

        return accounts_in(self.ctx, region)


def entry_point(build: Callable[[Wiring], Handler]) -> Handler:
    """Builds on the first invocation, so that importing a function does no I/O."""

    @cache
    def built() -> tuple[JsonLogs, Handler]:
        with without_collecting():
            handle = build(Wiring(os.environ, BotocoreSession(), SystemClock()))
        return JsonLogs(log), handle

    def handler(event: Event, context: Any) -> Event:
        logs, handle = built()
        logs.begin(context)
        return handle(event, context)

    return handler
