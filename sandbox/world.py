"""A deployment of eksbot among simulated services, and what people can do to it."""

import secrets
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from msgspec.structs import replace

from bot.config.model import Config
from lambdas.wiring import Event
from sandbox.clock import MovedClock
from sandbox.deployment import Deployment
from sandbox.emulator import Emulator
from sandbox.events import http_event
from sandbox.memory.aws import MemoryAws
from sandbox.services.ecr import SimEcr
from sandbox.services.eks import SimEks
from sandbox.services.github import SimGitHub
from sandbox.services.registry import SimRegistry
from sandbox.services.server import Handle, Server
from sandbox.services.slack import SimMessage, SimSlack
from sandbox.services.slack.requests import command_body, press_body, signed_headers
from sandbox.services.ssm import SimSsm
from sandbox.services.static_sites import SimFiles, SimVulnDb
from sandbox.session import LoopbackSession

# The built-in repositories exist, as they do in ECR Public. The tags are made up.
_FIRST_TAGS = {
    "eks-distro/coredns/coredns": "v1.12.1-eks-1-32-1",
    "eks-distro/kubernetes/kube-proxy": "v1.32.0-eks-1-32-1",
    "eks/amazon-k8s-cni": "v1.19.6",
}


class World(ExitStack):
    """Without an emulator, AWS is kept in memory. Each `*_url` swaps a simulator for a service."""

    def __init__(
        self,
        emulator: Emulator | None,
        clock: MovedClock,
        signing_secret: str | None = None,
        eks_url: str | None = None,
        slack_url: str | None = None,
        registry_url: str | None = None,
    ) -> None:
        super().__init__()
        self.clock, self.signing_secret = clock, signing_secret or secrets.token_hex(16)
        self.aws = aws = emulator or MemoryAws()
        self.eks = SimEks(clock.now, account_of=aws.account_of)
        self.slack = SimSlack(clock.now)
        self.github = SimGitHub(clock.now)
        self.registry, self.ssm = SimRegistry(), SimSsm()
        for repository, tag in _FIRST_TAGS.items():
            self.registry.push(repository, tag)
        self.registry_url = registry_url or self._serve(self.registry.handle)
        self.slack_url = slack_url or f"{self._serve(self.slack.handle)}/api/"
        self.github_url = self._serve(self.github.handle)
        self.ecr, self.vulndb, self.upstream = SimEcr(), SimVulnDb(), SimFiles()
        self.ecr.url = self._serve(self.ecr.download)
        simulators = {"ecr": self.ecr.handle, "eks": self.eks.handle, "ssm": self.ssm.handle}
        endpoints = {"eks": eks_url} if eks_url else {}
        for service in simulators.keys() - endpoints.keys():
            if isinstance(aws, MemoryAws):
                aws.add(service, simulators[service])
            else:
                endpoints[service] = self._serve(simulators[service])
        self.deployment = Deployment(
            aws.session if isinstance(aws, MemoryAws) else partial(LoopbackSession, aws.url),
            clock,
            endpoints,
            environ={
                "EKSBOT_SLACK_URL": self.slack_url,
                "EKSBOT_REGISTRY_URL": self.registry_url,
                "EKSBOT_VULNDB_URL": self._serve(self.vulndb.handle),
                "EKSBOT_NOTES_URL": self._serve(self.upstream.handle),
            },
        )
        self.callback(self.deployment.close)
        self.deployment.store_secret(
            "slack", bot_token=self.slack.token, signing_secret=self.signing_secret
        )
        self.deployment.store_secret("github", token=self.github.token)

    def deploy(self, config: Config) -> Self:
        """Also gives the simulated Slack the configuration's workspace and channels."""
        organizations = config.slack_organizations
        workspaces = (id for id in config.workspaces if id not in organizations)
        self.slack.workspace = next(workspaces, self.slack.workspace)
        if organizations:
            self.slack.organizations[self.slack.workspace] = organizations[0]
        for team in config.teams:
            if team.channel not in self.slack.channels:
                self.slack.add_channel(team.channel, team.name)
        self.deployment.deploy(replace(config, github_url=self.github_url))
        return self

    def tick(self, seconds: float = 0) -> None:
        """Moves the clock, polls, ticks the upgrader, and lets the queues drain."""
        self.clock.advance(seconds)
        self.deployment.fire("poller", "upgrader")

    def request(self, body: str) -> Event | None:
        """A request from Slack, signed. What it queues is left for `deployment.drain`."""
        headers = signed_headers(body, self.signing_secret)
        return self.deployment.invoke("slack", http_event(body.encode(), headers))

    def command(self, text: str, user: str, channel: str) -> SimMessage | None:
        """Types `/eks TEXT`. Returns the answer that only this user sees."""
        name, workspace = self._identity(user)
        url = self.slack.response_url(self.slack_url, channel, user)
        body = command_body(
            text,
            user=user,
            user_name=name,
            team=workspace,
            channel=channel,
            response_url=url,
            organization=self.slack.organizations.get(workspace),
        )
        response = self.request(body) or {}
        return self.slack.show_ack(channel, user, response.get("body", ""))

    def press_request(
        self, message: SimMessage, element: dict[str, Any], user: str, option: str | None = None
    ) -> str:
        name, workspace = self._identity(user)
        return press_body(
            message,
            element,
            user=user,
            user_name=name,
            user_team=workspace,
            team=self.slack.workspace,
            organization=self.slack.organization,
            response_url=self.slack.response_url(self.slack_url, message.channel, user, message),
            option=option,
        )

    def _identity(self, user: str) -> tuple[str, str]:
        known = self.slack.users.get(user)
        return (known.name, known.team) if known else (user.lower(), self.slack.workspace)

    def _serve(self, handle: Handle) -> str:
        return self.enter_context(Server(handle)).url
