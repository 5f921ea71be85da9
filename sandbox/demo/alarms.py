"""The configuration's CloudWatch alarms, in the emulator."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from bot.adapters.aws import Aws
from bot.app.ports import Unavailable
from bot.config.model import Config
from sandbox.alarms import put_alarm
from sandbox.demo.door import BadInput
from sandbox.emulator import OWN_ACCOUNT
from sandbox.services.eks.protocol import Json
from sandbox.world import World


class Alarms:
    """Each alarm exists in every account and region, and starts quiet."""

    def __init__(self, world: World, config: Config) -> None:
        self._aws = Aws(world.deployment.session, OWN_ACCOUNT)
        self._scopes = list(product(config.accounts or (OWN_ACCOUNT,), config.regions))
        self._of = {env: names for env in config.environments if (names := _names(config, env))}
        self._firing: set[str] = set()
        every = sorted({name for names in self._of.values() for name in names})
        for cloudwatch in self._clients() if every else ():
            for name in every:
                put_alarm(cloudwatch, name, "OK")

    def state(self) -> list[Json]:
        return [
            {
                "id": environment,
                "name": f"{environment}: {', '.join(names)}",
                "firing": not self._firing.isdisjoint(names),
            }
            for environment, names in self._of.items()
        ]

    def fire(self, environment: str) -> str:
        names = self._set(environment, "ALARM")
        self._firing |= set(names)
        return f"Firing in {environment}: {', '.join(names)}."

    def clear(self, environment: str) -> str:
        names = self._set(environment, "OK")
        self._firing -= set(names)
        return f"Quiet again in {environment}: {', '.join(names)}."

    def _set(self, environment: str, state: str) -> tuple[str, ...]:
        if not (names := self._of.get(environment)):
            raise BadInput(f"There is no environment {environment!r} with an alarm.")
        for cloudwatch in self._clients():
            for name in names:
                put_alarm(cloudwatch, name, state)
        return names

    def _clients(self) -> Iterator[Any]:
        for account, region in self._scopes:
            # A region that AWS does not have is for eksbot to report, so the demo still starts.
            with suppress(Unavailable):
                yield self._aws.client("cloudwatch", region, account)


def _names(config: Config, environment: str) -> tuple[str, ...]:
    """A team may override an environment's alarms."""
    policies = (config.policy(team, environment) for team in (None, *config.teams))
    return tuple(dict.fromkeys(name for policy in policies for name in policy.alarms))
