"""An empty AWS account on ministack, and a person at a shell in a folder of their own.

EKS and Slack are eksbot's simulators: ministack has no add-on catalogue, and no emulator sends
commands or presses.
"""

import json
import os
import platform
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import urllib3
from msgspec.structs import fields

from conformance.node import HERE, NODE_MODULES
from lambdas.settings import Settings
from sandbox.emulator import Emulator
from sandbox.services.eks import SimEks
from sandbox.services.server import Server
from sandbox.services.slack import SimSlack
from sandbox.services.slack.requests import command_body, press_body, signed_headers
from sandbox.session import LoopbackSession
from tests.support.bot import ANA, BEN, CHANNEL, DNS, DNS_NEXT, MINORS, buttons

CHECKOUT = HERE.parent
SIGNING_SECRET = "a-signing-secret-for-tests"

# Every outside source that a function can be given, so that a new one stays on loopback too.
_NOWHERE = {
    f"EKSBOT_{field.name.upper()}": "http://127.0.0.1:9"
    for field in fields(Settings)
    if field.name.endswith("_url")
}
# ministack runs a function with this machine's Python.
_THIS_MACHINE = {
    "runtime": f"python3.{sys.version_info.minor}",
    "architecture": "arm64" if platform.machine() == "aarch64" else "x86_64",
}


class Account(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.release = folder, CHECKOUT
        self.eks, self.slack = SimEks(_now), SimSlack(_now)
        self.eks.release("coredns", DNS, MINORS, default=True)
        self.eks.release("coredns", DNS_NEXT, MINORS)
        self.eks.add_cluster("prod-eu", tags={"env": "prod"}, addons={"coredns": DNS})
        self.slack.add_channel(CHANNEL, "platform")
        for user in (ANA, BEN):
            self.slack.add_user(user, user.lower())
        self._outside = _NOWHERE | {
            "AWS_ENDPOINT_URL_EKS": self.enter_context(Server(self.eks.handle)).url,
            "EKSBOT_SLACK_URL": f"{self.enter_context(Server(self.slack.handle)).url}/api/",
        }
        # Given this way, they leave the template exactly as it was synthesized.
        self.url = self.enter_context(Emulator(self._outside | {"EKSBOT_CYCLE_DELAY": "1"})).url
        self.client = LoopbackSession(self.url).client
        (folder / "node_modules").symlink_to(NODE_MODULES)  # Where npx finds the pinned CDK.

    def run(self, command, typed="", status=0):
        """Runs a shell command with `self.release` installed, and returns what it printed."""
        environ = os.environ | self._outside
        environ |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.release),
            "AWS_ENDPOINT_URL": self.url,
            "CDK_S3_FORCE_PATH_STYLE": "1",
            "CDK_DISABLE_VERSION_CHECK": "1",
            "CDK_HOME": str(self.folder / ".cdk"),
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
            "NO_COLOR": "1",
        }
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=environ,
            input=typed,
            capture_output=True,
            text=True,
            timeout=600,
            umask=0o077,  # As on a hardened machine.
        )
        assert status in (None, done.returncode), f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def init(self):
        ids = f"--workspace {self.slack.workspace} --channel {CHANNEL}"
        return json.loads(self.run(f"eksbot init {ids} --json").stdout)

    def amend(self, cdk_json, context=None, **settings):
        """Also stops CDK from asking questions and from fetching notices."""
        saved = json.loads((self.folder / cdk_json).read_text())
        saved["context"] |= _THIS_MACHINE | (context or {})
        saved |= {"requireApproval": "never", "notices": False, **settings}
        (self.folder / cdk_json).write_text(json.dumps(saved))

    def set_up(self):
        self.run("eksbot setup", typed=f"{self.slack.token}\n{SIGNING_SECRET}\n")

    def failed_checks(self):
        checks = json.loads(self.run("eksbot doctor --json", status=None).stdout)["checks"]
        return [check for check in checks if not check["ok"]]

    @property
    def stack(self):
        return self.client("cloudformation").describe_stacks(StackName="eksbot")["Stacks"][0]

    @property
    def outputs(self):
        return {output["OutputKey"]: output["OutputValue"] for output in self.stack["Outputs"]}

    @property
    def tables(self):
        return self.client("dynamodb").list_tables()["TableNames"]

    def command(self, text, secret=SIGNING_SECRET):
        body = command_body(
            text,
            user=ANA,
            team=self.slack.workspace,
            channel=CHANNEL,
            response_url=self.slack.response_url(self._outside["EKSBOT_SLACK_URL"], CHANNEL, ANA),
        )
        return self._send(body, secret)

    def press(self, message, label, user):
        [button] = [found for name, found in buttons(message).items() if name.startswith(label)]
        url = self.slack.response_url(self._outside["EKSBOT_SLACK_URL"], CHANNEL, user, message)
        team = self.slack.workspace
        body = press_body(message, button, user=user, user_team=team, team=team, response_url=url)
        assert self._send(body, SIGNING_SECRET).status == 200

    def knows_the_target(self):
        return DNS_NEXT in self.command("addons prod").data.decode()

    def _send(self, body, secret):
        endpoint = urllib3.util.parse_url(self.outputs["SlackUrl"])
        headers = signed_headers(body, secret) | {"Host": endpoint.netloc}
        return urllib3.request(
            "POST", self.url + endpoint.path, body=body, headers=headers, timeout=60
        )


def eventually(found):
    """The first true value that `found` gives. The stack's queues run on their own."""
    for _ in range(240):
        if value := found():
            return value
        time.sleep(0.5)
    raise AssertionError("it did not happen in two minutes")


def _now():
    return datetime.now(UTC)
