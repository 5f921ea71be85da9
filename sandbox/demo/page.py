"""What the page shows, and what a visitor does there as one of Slack's users."""

from msgspec import Struct

from bot.config.model import Config
from sandbox.demo.alarms import Alarms
from sandbox.demo.controls import Controls, Order
from sandbox.demo.door import BadInput
from sandbox.demo.scheduler import Scheduler
from sandbox.services.eks.protocol import Json
from sandbox.services.slack import SimMessage
from sandbox.world import World


class Command(Struct, frozen=True):
    user: str
    channel: str
    text: str  # What follows `/eks`.


class Press(Struct, frozen=True):
    """A button or menu choice as it was drawn. As in Slack, the message may have moved on."""

    user: str
    channel: str
    ts: str
    action_id: str
    value: str
    label: str
    in_menu: bool = False


class Page:
    def __init__(
        self,
        world: World,
        scheduler: Scheduler,
        config: Config,
        controls: Controls | None,
        alarms: Alarms,
        has_slack: bool,
    ) -> None:
        self._world, self._slack, self._scheduler = world, world.slack, scheduler
        self._config, self._controls, self._has_slack = config, controls, has_slack
        self._alarms = alarms

    def state(self, user: str | None, channel: str | None) -> Json:
        slack = self._slack
        user = user if user and user in slack.users else next(iter(slack.users))
        channel = channel if channel and channel in slack.channels else next(iter(slack.channels))
        shown = [m for m in self._seen_by(user, channel) if m.broadcast or not m.thread_ts]
        return {
            "now": self._world.clock.now().isoformat(),
            "hurrying": self._scheduler.hurrying,
            "hasSlack": self._has_slack,
            "user": user,
            "channel": channel,
            "users": [{"id": each.id, "name": each.name} for each in slack.users.values()],
            "channels": [
                {"id": each.id, "name": each.name, "hasTeam": bool(self._config.teams_in(each.id))}
                for each in slack.channels.values()
            ],
            "controls": self._controls.state(channel) if self._controls else None,
            "alarms": self._alarms.state(),
            "messages": [_drawn(message) for message in shown],
        }

    def command(self, command: Command) -> None:
        self._check(command.user, command.channel)
        answer = self._world.command(command.text, command.user, command.channel)
        self._scheduler.drain_soon()
        if not answer:
            raise BadInput("/eks failed: eksbot gave no answer that Slack would show.")

    def press(self, press: Press) -> None:
        self._check(press.user, press.channel)
        seen = self._seen_by(press.user, press.channel)
        if not (message := next((each for each in seen if each.ts == press.ts), None)):
            raise BadInput("That message is not in this channel.")
        choice = {"text": {"type": "plain_text", "text": press.label}, "value": press.value}
        element: Json = {"type": "button", **choice}
        if press.in_menu:
            element = {"type": "overflow", "options": [choice]}
        element["action_id"] = press.action_id
        self._world.request(self._world.press_request(message, element, press.user, press.value))
        self._scheduler.drain_soon()

    def control(self, order: Order) -> str:
        return self._simulated().obey(order)

    def set_health(self, cluster: str, addon: str, broken: bool) -> str:
        return self._simulated().set_health(cluster, addon, broken)

    def set_alarm(self, environment: str, firing: bool) -> str:
        act = self._alarms.fire if firing else self._alarms.clear
        return self._scheduler.change(lambda: act(environment))

    def _simulated(self) -> Controls:
        if not self._controls:
            raise BadInput("With --eks-url there is no simulated EKS to control.")
        return self._controls

    def _check(self, user: str, channel: str) -> None:
        if not self._has_slack:
            raise BadInput("With --slack-url, send signed requests to /slack/events instead.")
        if user not in self._slack.users or channel not in self._slack.channels:
            raise BadInput("The simulated Slack has no such user or channel.")

    def _seen_by(self, user: str, channel: str) -> list[SimMessage]:
        public = self._slack.messages(channel)
        replies = [reply for message in public for reply in message.replies]
        private = [m for m in self._slack.ephemeral if (m.channel, m.user) == (channel, user)]
        return sorted([*public, *replies, *private], key=lambda message: message.ts)


def _drawn(message: SimMessage) -> Json:
    return {
        "ts": message.ts,
        "text": message.text,
        "blocks": message.blocks,
        "edited": message.edits > 0,
        "private": message.user is not None,
        "broadcast": message.broadcast,
        "replies": [_drawn(reply) for reply in message.replies],
    }
