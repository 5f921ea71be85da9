"""Answers to a command or a press, which need no token and ignore a channel's permissions."""

from datetime import datetime, timedelta

from msgspec import Struct

from sandbox.services.slack.protocol import Call, Json, SlackError, read_content
from sandbox.services.slack.workspace import SimMessage, Workspace

USES = 5
LIFE = timedelta(minutes=30)


class ResponseUrl(Struct):
    channel: str
    user: str
    source: SimMessage | None  # The message that was pressed; None for a command.
    issued_at: datetime
    uses: int = 0

    def use(self, slack: Workspace, call: Call) -> None:
        if call.at - self.issued_at > LIFE:
            raise SlackError("expired_url")
        if self.uses >= USES:
            raise SlackError("used_url")
        self.uses += 1
        if self.source and call.flag("delete_original"):
            slack.delete(self.source)
        elif self.source and call.params.get("replace_original") not in (False, "false"):
            if self.source.deleted:
                raise SlackError("message_not_found")
            # Whatever `response_type` says, a message keeps the audience that it had.
            self.source.edit(*read_content(call.params))
        else:
            show(slack, self.channel, self.user, call.params)


def show(slack: Workspace, channel: str, user: str, payload: Json) -> SimMessage:
    text, blocks = read_content(payload)
    if payload.get("response_type") != "in_channel":
        return slack.reply_privately(channel, user, text, blocks)
    place = slack.channels.get(channel) or slack.add_channel(channel, member=False)
    return slack.post(place, text, blocks, payload.get("thread_ts"))
