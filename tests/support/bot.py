"""The sandbox's world, with the shorthand that tests are written in."""

import http.client
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from unittest.mock import patch

import yaml

from bot.adapters.aws import Aws
from bot.app import boundary
from bot.app.answer.cards import look_up_views
from bot.app.ports import Rejected, Unavailable, Unreadable
from bot.app.records.absences import SWEEP_HOUR
from bot.config.load import loads
from bot.domain.rollout.progress import ClusterState
from sandbox.alarms import put_alarm
from sandbox.clock import MovedClock
from sandbox.deployment import Killed
from sandbox.emulator import OWN_ACCOUNT
from sandbox.memory.client import DirectClient
from sandbox.services.slack.blocks import nodes
from sandbox.world import World
from tests.support.table_access import is_allowed, watch_table

MONDAY = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
MINUTE, POLL, HOUR, DAY = 60, 900, 3600, 86400
ANA, BEN, EVE, OUTSIDER, ADMIN = "UANA", "UBEN", "UEVE", "UOUT", "UADMIN"
CHANNEL = "CPLATFORM"

CNI = ["v1.19.6-eksbuild.1", "v1.20.5-eksbuild.1", "v1.21.2-eksbuild.2", "v1.22.4-eksbuild.3"]
DNS, DNS_NEXT, DNS_LATER = "v1.12.4-eksbuild.1", "v1.12.4-eksbuild.2", "v1.12.4-eksbuild.10"
PROXY = "v1.33.1-eksbuild.1"
MINORS = ["1.33", "1.34"]

_config_from = cache(loads)  # Most journeys share a few configurations.


def text_of(message):
    return "\n".join(n["text"] for n in nodes(message.blocks) if isinstance(n.get("text"), str))


def buttons(message):
    return {n["text"]["text"]: n for n in nodes(message.blocks) if n.get("type") == "button"}


def environment(name, **policy):
    return {"match": {"tags": {"env": name}}, "apply": "api", **policy}


def team(channel=CHANNEL, **settings):
    return {"channel": channel, "approvers": [ANA, BEN], "digest": "off", **settings}


class Bot(World):
    def __init__(self, emulator=None, clock=None):
        super().__init__(emulator, clock or MovedClock(MONDAY))
        self._seen = 0
        self._count_caught_bugs_as_errors()
        self._touched = watch_table(self.deployment)
        self.polls_images = False  # They are a quarter of a tick's work, and few tests need them.
        for user in (ANA, BEN, EVE, ADMIN):
            self.slack.add_user(user, user[1:].lower())
        self.slack.add_user(OUTSIDER, "outsider", team="TELSEWHERE")
        self.eks.release("coredns", DNS, MINORS, default=True)
        self.eks.release("vpc-cni", CNI[0], MINORS, default=True)
        self.eks.release("kube-proxy", PROXY, MINORS, default=True)

    def _count_caught_bugs_as_errors(self):
        """An error boundary must not hide a bug from the tests."""
        cause_of = boundary.cause_of

        def watched(error):
            if not isinstance(error, Unavailable | Rejected | Unreadable):
                self.deployment.errors.append(error)
            return cause_of(error)

        self.enter_context(patch.object(boundary, "cause_of", watched))

    def configure(self, **settings):
        base = {
            "slack": {"workspaces": [self.slack.workspace]},
            "regions": ["us-east-1"],
            "admins": [ADMIN],
            "teams": {"platform": team()},
            "advisories": "off",  # Few tests need them, and they add a good deal to a tick.
        }
        self.settings = base | ({} if self.polls_images else {"images": {}}) | settings
        self.deploy(_config_from(yaml.safe_dump(self.settings, sort_keys=False)))

    def deploy(self, config):
        super().deploy(config)
        self.ctx = self.deployment.wiring().ctx  # For a test's own reads.
        return self

    def start(self, **settings):
        """Deploys, and lets the first poll take the fleet in."""
        self.configure(**settings)
        self.tick()

    def cluster(self, name, tags=None, **options):
        """Its `env` tag is the first word of its name."""
        addons = {"coredns": DNS, "vpc-cni": CNI[0], "kube-proxy": PROXY} | options.pop(
            "addons", {}
        )
        tags = {"env": name.partition("-")[0]} | (tags or {})
        return self.eks.add_cluster(name, tags=tags, addons=addons, **options)

    def release(self, addon, *versions, **options):
        """AWS releases, and a poll sees it."""
        for version in versions:
            self.eks.release(addon, version, MINORS, **options)
        self.tick(POLL)

    def set_alarm(self, name, state, account=OWN_ACCOUNT, region="us-east-1"):
        """Creates the alarm if need be, and puts it in this state. None deletes it."""
        assert state in ("OK", "ALARM", "INSUFFICIENT_DATA", None)
        cloudwatch = Aws(self.deployment.session, OWN_ACCOUNT).client("cloudwatch", region, account)
        if state is None:
            cloudwatch.delete_alarms(AlarmNames=[name])
            return
        put_alarm(cloudwatch, name, state)
        self.callback(cloudwatch.delete_alarms, AlarmNames=[name])  # The emulator is shared.

    def minutes(self, count, each=3):
        """Time passes with only the upgrader's schedule firing."""
        for _ in range(0, count, each):
            self.clock.advance(each * MINUTE)
            self.deployment.fire("upgrader")

    def sweep(self, after_days=0):
        """That many days pass, and then whatever is left until a cycle of the daily sweep."""
        start = self.clock.now() + timedelta(days=after_days)
        wait = (start.replace(hour=SWEEP_HOUR, minute=0) - start) % timedelta(days=1)
        self.tick(after_days * DAY + wait.total_seconds())

    def cards(self, channel=CHANNEL):
        return [m for m in self.slack.messages(channel) if "Details" in buttons(m)]

    @property
    def card(self):
        return self.cards()[-1]

    def views(self, card=None):
        """What a card is drawn from: states and codes, for tests that are not about its words."""
        card_id = buttons(card or self.card)["Details"]["value"]
        return look_up_views(self.ctx, card_id)

    def view(self, card=None):
        [view] = self.views(card)  # Only a round has more.
        return view

    def states(self, card=None):
        """Each cluster that a plan has taken up: its phase while a step runs, else its state."""
        return {
            each.change.name: str(each.run.phase)
            if each.state is ClusterState.RUNNING
            else each.state.name.lower()
            for each in self.view(card).clusters
        }

    def offers(self, card=None):
        """The clusters behind the card's Approve buttons, by environment."""
        plans = (each.plan for each in self.view(card).plans if not each.plan.approved_at)
        return {plan.environment: [change.name for change in plan.changes] for plan in plans}

    def paths(self, card=None):
        """For each cluster that is still offered something: what it runs, and then each step."""
        return {entry.name: (entry.installed, *entry.path) for entry in self.view(card).offered}

    def commands(self, card=None):
        """The commands for pasting, as the card's button shows them."""
        return self.press(card or self.card, "Commands")

    def reasons(self, name, card=None):
        """Why this cluster waits, failed or stopped."""
        [cluster] = [each for each in self.view(card).clusters if each.change.name == name]
        return [reason.code for reason in cluster.reasons]

    def notes(self, channel=CHANNEL):
        """Top-level messages other than cards, calls and the opening summary."""
        later = self.slack.messages(channel)[1:]
        return [text_of(m) for m in later if not buttons(m).keys() & {"Details", "What happened"}]

    def ask(self, text, user=ANA, channel=CHANNEL):
        answer = self.command(text, user, channel)
        self.deployment.drain()
        return answer

    def say(self, text, user=ANA, channel=CHANNEL):
        return text_of(self.ask(text, user, channel))

    def press(self, message, label, user=ANA):
        """Presses a button, or picks from the menu. Returns what the presser is told in private."""
        if isinstance(label, dict):
            request = self.press_request(message, label, user)
        elif found := [b for name, b in buttons(message).items() if name.startswith(label)]:
            request = self.press_request(message, found[0], user)
        else:
            menus = [n for n in nodes(message.blocks) if n.get("type") == "overflow"]
            offered = [o["text"]["text"] for menu in menus for o in menu["options"]]
            assert label in offered, f"no {label} on:\n{text_of(message)}"
            request = self.press_request(message, menus[0], user, label)
        before = len(self.slack.ephemeral)
        assert self.request(request)["statusCode"] == 200
        self.deployment.drain()
        return "\n".join(text_of(m) for m in self.slack.ephemeral[before:] if m.user == user)

    def read_all(self, answer):
        """The text of every page."""
        pages = [text_of(answer)]
        while "Next page" in buttons(answer):
            self.press(answer, "Next page")
            pages.append(text_of(answer))
        return "\n".join(pages)

    @property
    def updates(self):
        return [(update.cluster.name, update.version) for update in self.eks.updates][self._seen :]

    def forget_updates(self):
        self._seen = len(self.eks.updates)

    @property
    def store(self):
        return self.ctx.store

    def audit(self, action=None):
        return [e for e in self.store.events(newest_first=False) if action in (None, e.action)]

    def check_nothing_went_wrong(self):
        assert self.deployment.errors == []
        assert self.slack.refused == []
        denied = [access for access in self._touched if not is_allowed(*access)]
        assert denied == [], "IAM would deny these: see NEEDS in infra/permissions.py"

    @contextmanager
    def timing(self):
        """Gives each function's longest invocation, by the simulated clock."""
        longest, unwatched = defaultdict(timedelta), self.deployment.around

        def around(name, run):
            began = self.clock.now()
            try:
                return unwatched(name, run)
            finally:
                longest[name] = max(longest[name], self.clock.now() - began)

        with patch.object(self.deployment, "around", around):
            yield longest

    @contextmanager
    def killing(self, function, at):
        """Kills a function just before its first outside call (1), or just after its Nth (N + 1).

        That covers before and after every call: dying after one and dying before the next are
        the same to everyone else.
        """
        state = {"chances": 0, "running": False, "killed": False, "dying": False}
        send, receive = (
            http.client.HTTPConnection.putrequest,
            http.client.HTTPConnection.getresponse,
        )

        send_directly = DirectClient.send

        def chance():
            if state["running"] and "process_request" not in threading.current_thread().name:
                state["chances"] += 1
                if state["chances"] == at or state["dying"]:
                    state["killed"] = state["dying"] = True
                    raise Killed

        def before(*args, **options):
            if not state["chances"] or state["dying"]:
                chance()
            return send(*args, **options)

        def after(*args, **options):
            response = receive(*args, **options)
            chance()
            return response

        def directly(client, call):
            if not state["chances"] or state["dying"]:
                chance()
            try:
                return send_directly(client, call)
            finally:
                chance()

        def around(name, run):
            state.update(running=name == function, dying=False)
            try:
                return run()
            finally:
                state["running"] = False

        unwatched, self.deployment.around = self.deployment.around, around
        with (
            patch.multiple(http.client.HTTPConnection, putrequest=before, getresponse=after),
            patch.object(DirectClient, "send", directly),
        ):
            yield state
        self.deployment.around = unwatched
