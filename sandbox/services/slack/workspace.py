"""Everything that exists in the simulated Slack: people, channels and messages."""

import threading
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct, field

from sandbox.services.slack.protocol import Json

BOT_USER, BOT, APP = "U0EKSBOT", "B0EKSBOT", "A0EKSBOT"
SCOPES = (
    "channels:history",
    "channels:read",
    "chat:write",
    "commands",
    "groups:history",
    "groups:read",
    "usergroups:read",
    "users:read",
)


class SimMessage(Struct, eq=False):
    channel: str
    ts: str
    text: str
    blocks: list[Json] = field(default_factory=list)
    metadata: Json | None = None
    thread_ts: str | None = None
    broadcast: bool = False
    edits: int = 0
    replies: list["SimMessage"] = field(default_factory=list)
    user: str | None = None  # The only one who sees it, if it is ephemeral.
    link_names: bool = False
    deleted: bool = False
    thread_locked: bool = False

    def edit(self, text: str, blocks: list[Json]) -> None:
        self.text, self.blocks = text, blocks
        self.edits += 1

    def describe(self, with_payload: bool = True) -> Json:
        wire: Json = {"type": "message", "ts": self.ts}
        if self.thread_ts or self.replies:
            wire["thread_ts"] = self.thread_ts or self.ts
        if self.replies:
            wire |= {"reply_count": len(self.replies), "latest_reply": self.replies[-1].ts}
        if self.deleted:
            return wire | {"subtype": "tombstone", "text": "This message was deleted."}
        wire |= {"user": BOT_USER, "bot_id": BOT, "app_id": APP, "text": self.text}
        if self.blocks:
            wire["blocks"] = self.blocks
        if self.broadcast:
            wire["subtype"] = "thread_broadcast"
        if self.metadata:
            bare = {"event_type": self.metadata["event_type"]}
            wire["metadata"] = self.metadata if with_payload else bare
        return wire


class SimChannel(Struct, eq=False):
    id: str
    name: str
    member: bool = True
    archived: bool = False
    private: bool = False
    shared: bool = False  # With another organisation, through Slack Connect.
    threadable: bool = True
    # By ts, oldest first, with replies. A deleted message stays while it has replies.
    log: dict[str, SimMessage] = field(default_factory=dict)


class SimUser(Struct, eq=False):
    id: str
    name: str
    team: str
    guest: bool = False
    deleted: bool = False
    single_channel: bool = False  # Of a guest.


class Workspace:
    def __init__(self, now: Callable[[], datetime], workspace: str) -> None:
        self.now = now
        self.workspace = workspace
        self.organizations: dict[str, str] = {}  # On Enterprise Grid: each workspace's, by id.
        self.scopes = set(SCOPES)
        self.channels: dict[str, SimChannel] = {}
        self.users: dict[str, SimUser] = {}
        self.groups: dict[str, list[str]] = {}
        self.ephemeral: list[SimMessage] = []
        self.page_size = 999
        self.history_lag = timedelta()  # How long a history or a thread takes to list a new post.
        self._last_ts = 0
        self._lock = threading.RLock()

    @property
    def organization(self) -> str | None:
        return self.organizations.get(self.workspace)

    def add_channel(self, id: str, name: str | None = None, member: bool = True) -> SimChannel:
        with self._lock:
            channel = self.channels[id] = SimChannel(id, name or id.lower(), member)
            return channel

    def add_user(self, id: str, name: str, team: str | None = None, guest: bool = False) -> SimUser:
        with self._lock:
            user = self.users[id] = SimUser(id, name, team or self.workspace, guest)
            return user

    def messages(self, channel: str | None = None) -> list[SimMessage]:
        """The top-level messages, oldest first. A reply is under its parent, even if broadcast."""
        with self._lock:
            logs = [each.log for each in self.channels.values() if channel in (None, each.id)]
            found = [m for log in logs for m in log.values() if not m.thread_ts and not m.deleted]
        return sorted(found, key=lambda message: message.ts)

    def post(
        self, channel: SimChannel, text: str, blocks: list[Json], thread_ts: str | None = None
    ) -> SimMessage:
        with self._lock:
            message = SimMessage(channel.id, self._next_ts(), text, blocks)
            # Given a thread that does not exist, Slack posts to the channel.
            if target := channel.log.get(thread_ts or ""):
                parent = channel.log[target.thread_ts or target.ts]
                message.thread_ts = parent.ts
                parent.replies.append(message)
            channel.log[message.ts] = message
            return message

    def reply_privately(self, channel: str, user: str, text: str, blocks: list[Json]) -> SimMessage:
        with self._lock:
            message = SimMessage(channel, self._next_ts(), text, blocks, user=user)
            self.ephemeral.append(message)
            return message

    def delete(self, message: SimMessage) -> None:
        with self._lock:
            if message.deleted:
                return
            message.deleted = True
            if message.user:
                self.ephemeral[:] = [each for each in self.ephemeral if each is not message]
                return
            log = self.channels[message.channel].log
            if message.thread_ts:
                log[message.thread_ts].replies.remove(message)
            if not message.replies:
                del log[message.ts]

    def is_listed(self, message: SimMessage) -> bool:
        lag = self.history_lag
        return not lag or float(message.ts) <= (self.now() - lag).timestamp()

    def _next_ts(self) -> str:
        self._last_ts = max(self._last_ts + 1, round(self.now().timestamp() * 1_000_000))
        return f"{self._last_ts // 1_000_000}.{self._last_ts % 1_000_000:06}"
