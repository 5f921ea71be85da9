import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import pytest
from slack_bolt import App, BoltRequest
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError

from sandbox.clock import MovedClock
from sandbox.services.server import Server
from sandbox.services.slack import SimSlack
from sandbox.services.slack.requests import command_body, press_body, signed_headers
from tests.support.values import assign

METADATA = {"event_type": "eksbot_card", "event_payload": {"key": "k1"}}
LABEL = {"type": "plain_text", "text": "Go"}
BUTTON = {"type": "button", "action_id": "go", "value": "7", "text": LABEL}
MENU = {"type": "overflow", "action_id": "more", "options": [{"text": LABEL, "value": "skip"}]}
CONTROLS = [{"type": "actions", "block_id": "row", "elements": [BUTTON, MENU]}]
PRESSER = {"user": "U1", "user_team": "T0OUTSIDE", "team": "T0123ABCD", "response_url": "unused"}


def section(text, **flags):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **flags}}


@pytest.fixture
def clock():
    return MovedClock(datetime(2026, 9, 1, tzinfo=UTC))


@pytest.fixture
def sim(clock):
    sim = SimSlack(clock.now)
    sim.add_channel("C1", "platform")
    sim.add_user("U1", "ana")
    return sim


@pytest.fixture
def url(sim):
    with Server(sim.handle) as server:
        yield server.url


@pytest.fixture
def slack(url):
    return WebClient("xoxb-sandbox", base_url=f"{url}/api/", retry_handlers=[])


def post(slack, text="hello", channel="C1", **params):
    return slack.chat_postMessage(channel=channel, text=text, **params)["ts"]


def error(method, *args, **params):
    with pytest.raises(SlackApiError) as caught:
        method(*args, **params)
    return caught.value.response["error"]


def texts(reply):
    return [message["text"] for message in reply["messages"]]


def test_the_token_is_checked_and_its_scopes_are_told(sim, slack):
    assert "chat:write" in slack.auth_test().headers["x-oauth-scopes"].split(",")
    sim.scopes.remove("chat:write")
    assert error(post, slack) == "missing_scope"
    assert error(slack.auth_test, token="xoxb-other") == "invalid_auth"


@pytest.mark.parametrize(
    ("facts", "name"),
    [
        ({"member": False}, "not_in_channel"),
        ({"member": False, "private": True}, "channel_not_found"),
        ({"archived": True}, "is_archived"),
    ],
)
def test_a_closed_channel_takes_no_post(sim, slack, facts, name):
    assign(sim.channels["C1"], **facts)
    assert error(post, slack) == name
    assert sim.messages() == []


@pytest.mark.parametrize(
    ("blocks", "name"),
    [([section("")], "invalid_blocks"), ([section("x" * 3000)] * 4, "msg_blocks_too_long")],
)
def test_bad_blocks_are_refused_and_recorded(sim, slack, blocks, name):
    assert error(post, slack, blocks=blocks) == name
    assert [(each.error, each.payload["blocks"]) for each in sim.refused] == [(name, blocks)]


def test_history_gives_the_payload_of_metadata_only_when_asked(slack):
    post(slack, metadata=METADATA)
    [bare] = slack.conversations_history(channel="C1")["messages"]
    [whole] = slack.conversations_history(channel="C1", include_all_metadata=True)["messages"]
    assert (bare["metadata"], whole["metadata"]) == ({"event_type": "eksbot_card"}, METADATA)


def test_a_dot_in_the_event_type_drops_the_metadata(sim, slack):
    post(slack, metadata={**METADATA, "event_type": "eksbot.card"})
    assert sim.messages()[0].metadata is None


def test_history_pages_from_the_newest_back_to_oldest(slack):
    first, *_ = [post(slack, text) for text in "abcd"]
    pages = slack.conversations_history(channel="C1", oldest=first, limit=2)
    assert [texts(page) for page in pages] == [["d", "c"], ["b"]]


def test_a_history_that_lags_lists_a_post_only_later(sim, slack, clock):
    sim.history_lag = timedelta(minutes=1)
    ts = post(slack)

    assert slack.conversations_history(channel="C1")["messages"] == []
    clock.advance(61)
    assert [each["ts"] for each in slack.conversations_history(channel="C1")["messages"]] == [ts]


def test_a_reply_is_in_the_history_only_if_broadcast(sim, slack):
    card = post(slack, "card")
    post(slack, "quiet", thread_ts=card)
    post(slack, "loud", thread_ts=card, reply_broadcast=True)
    assert texts(slack.conversations_history(channel="C1")) == ["loud", "card"]
    assert texts(slack.conversations_replies(channel="C1", ts=card)) == ["card", "quiet", "loud"]
    assert [len(message.replies) for message in sim.messages("C1")] == [2]


def test_an_edit_with_text_alone_drops_the_blocks_and_keeps_the_metadata(sim, slack):
    ts = post(slack, blocks=CONTROLS, metadata=METADATA)
    slack.chat_update(channel="C1", ts=ts, text="edited")
    [card] = sim.messages()
    assert (card.text, card.blocks, card.metadata, card.edits) == ("edited", [], METADATA, 1)
    assert error(slack.chat_update, channel="C1", ts=ts, text="x" * 4001) == "msg_too_long"


def test_a_deleted_message_cannot_be_edited(sim, slack):
    ts = post(slack)
    sim.delete(sim.messages()[0])
    assert error(slack.chat_update, channel="C1", ts=ts, text="x") == "message_not_found"
    assert error(slack.conversations_replies, channel="C1", ts=ts) == "thread_not_found"


def test_an_ephemeral_message_stays_out_of_the_channel(sim, slack):
    slack.chat_postEphemeral(channel="C1", user="U1", text="psst")
    assert ([(m.user, m.text) for m in sim.ephemeral], sim.messages()) == ([("U1", "psst")], [])


def test_people_groups_and_channels_can_be_looked_up(sim, slack):
    sim.add_user("U2", "gus", guest=True)
    sim.groups["S1"] = ["U2"]
    assert slack.usergroups_users_list(usergroup="S1")["users"] == ["U2"]
    assert error(slack.usergroups_users_list, usergroup="S2") == "no_such_subteam"
    assert slack.users_info(user="U2")["user"]["is_restricted"]
    assert slack.conversations_info(channel="C1")["channel"]["is_member"]


@pytest.mark.parametrize(
    ("text", "blocks", "live"),
    [
        ("<!channel> <@U1>", [], ["<!channel>", "<@U1>"]),
        ("@here", [], []),
        ("x", [section("_@here_, @ana and #platform.")], ["@here", "@ana", "#platform"]),
        ("x", [section("me@here, @nobody, <!date^1^{date}|then>")], []),
        ("x", [section("@here &lt;!channel&gt;", verbatim=True)], []),
        ("x", [section("<!subteam^S1>", verbatim=True)], ["<!subteam^S1>"]),
        ("x", [{"type": "header", "text": {"type": "plain_text", "text": "<!here>"}}], []),
    ],
)
def test_mentions_are_live_where_slack_would_parse_them(sim, slack, text, blocks, live):
    post(slack, text, blocks=blocks)
    assert sim.live_mentions(sim.messages()[0]) == live


@pytest.mark.parametrize(
    ("kind", "raised", "posted"),
    [
        ("500", SlackApiError, 0),
        ("restricted_action", SlackApiError, 0),
        ("fatal_error", SlackApiError, 1),
        ("hang-up", ConnectionError, 0),
        ("lose-reply", ConnectionError, 1),
    ],
)
def test_some_failures_come_after_the_work(sim, slack, kind, raised, posted):
    sim.fail("chat.postMessage", kind)
    with pytest.raises(raised):
        post(slack)
    post(slack)
    assert len(sim.messages()) == posted + 1


def test_a_rate_limit_says_how_long_to_wait(sim, slack):
    sim.fault = lambda call: "ratelimited"
    with pytest.raises(SlackApiError) as caught:
        post(slack)
    reply = caught.value.response
    assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")


def test_a_response_url_allows_five_uses_within_half_an_hour(sim, url, clock):
    busy, late = (WebhookClient(sim.response_url(url, "C1", "U1")) for _ in range(2))
    assert [busy.send(text="x").body for _ in range(6)] == ["ok"] * 5 + ["used_url"]
    clock.advance(1801)
    assert late.send(text="x").body == "expired_url"
    assert (len(sim.ephemeral), sim.messages()) == (5, [])


def test_a_reply_to_a_button_overwrites_its_message_unless_told_not_to(sim, slack, url):
    post(slack, "card")
    [card] = sim.messages()
    respond = WebhookClient(sim.response_url(url, "C1", "U1", card))
    respond.send(text="private", replace_original=False)
    assert (card.text, sim.ephemeral[0].text) == ("card", "private")
    assert respond.send(text="x", blocks=[section("")]).body == "invalid_blocks"
    respond.send(text="oops", response_type="ephemeral")
    assert card.text == "oops"


def test_an_ack_is_ephemeral_by_default_and_checked(sim):
    assert sim.show_ack("C1", "U1", "") is None
    assert sim.show_ack("C1", "U1", json.dumps({"blocks": [section("")]})) is None
    private = sim.show_ack("C1", "U1", "plain")
    public = sim.show_ack("C1", "U1", {"text": "all", "response_type": "in_channel"})
    assert (sim.ephemeral, sim.messages(), len(sim.refused)) == ([private], [public], 1)


def test_bolt_accepts_and_routes_what_the_builders_make(sim, slack):
    app = App(client=slack, signing_secret="secret", process_before_response=True)
    app.command("/eks")(lambda ack, command: ack(command["text"]))
    app.action("go")(lambda ack, action: ack(f"{action['block_id']} {action['value']}"))
    app.action("more")(lambda ack, action: ack(action["selected_option"]["value"]))
    post(slack, blocks=CONTROLS)
    [card] = sim.messages()

    def send(body, secret="secret"):
        return app.dispatch(BoltRequest(body=body, headers=signed_headers(body, secret)))

    command = command_body("a & é", user="U1", team="T1", channel="C1", response_url="unused")
    assert send(command).body == "a & é"
    assert send(command, "wrong").status == 401
    assert send(press_body(card, BUTTON, **PRESSER)).body == "row 7"
    assert send(press_body(card, MENU, **PRESSER, option="skip")).body == "skip"


def test_a_press_on_an_ephemeral_message_does_not_carry_it(sim):
    answer = sim.show_ack("C1", "U1", {"blocks": CONTROLS})
    payload = json.loads(parse_qs(press_body(answer, BUTTON, **PRESSER))["payload"][0])
    assert "message" not in payload
    assert (payload["user"]["team_id"], payload["team"]["id"]) == ("T0OUTSIDE", "T0123ABCD")
