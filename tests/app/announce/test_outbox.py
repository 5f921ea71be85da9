"""Delivery to the simulated Slack, with other runs and slow requests getting in between."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from bot.app.announce.archive import archive_finished
from bot.app.announce.outbox import deliver
from bot.app.boundary import Failures
from bot.app.ports import Unavailable
from bot.app.records.failures import NotifierFailures
from bot.app.records.outbox import OutboxMessage, needs_retry, reply_key
from bot.app.timing import POST_LEASE
from bot.domain.news.cards import Card, Kind
from bot.slack.client import SlackChat
from tests.support.bot import CHANNEL, HOUR, MINUTE


class Outbox:
    def __init__(self, bot):
        bot.configure()
        wiring = bot.deployment.wiring()
        self.bot, self.ctx = bot, wiring.ctx
        self.chat = SlackChat(lambda: wiring.slack_secret("bot_token"), bot.slack_url)

    def owe(self, key, **details):
        self.ctx.store.commit(OutboxMessage(key, "platform", body(key), self.now, **details))

    def redraw(self, key, text):
        self.ctx.store.commit(replace(self.ctx.store.get(OutboxMessage, key), body=body(text)))

    def send(self, after=0):
        self.bot.clock.advance(after)
        with Failures(self.ctx, NotifierFailures) as failures:
            deliver(self.ctx, self.chat, failures, self.now + timedelta(minutes=3))

    def at_the_next_post(self, act):
        """`act` is given the request, to send when it likes."""

        def once(*request):
            del self.chat.post
            return act(lambda: self.chat.post(*request))

        self.chat.post = once

    def time_out(self):
        """The next post times out. Calling what this returns makes it land after all."""
        held = []

        def hold(send):
            held.append(send)
            raise Unavailable("timed out")

        self.at_the_next_post(hold)
        return lambda: held[0]()

    @property
    def now(self):
        return self.bot.clock.now()

    @property
    def shown(self):
        return [message.text for message in self.bot.slack.messages(CHANNEL)]


def body(text):
    return json.dumps({"text": text})


@pytest.fixture
def outbox(bot):
    return Outbox(bot)


def test_a_newer_card_does_not_overtake_the_one_that_another_run_is_posting(outbox):
    def another_run_supersedes_it(send):
        outbox.redraw("offer", "superseded")
        outbox.owe("blocked", editable=True)
        outbox.send()
        return send()

    outbox.owe("offer", editable=True)
    outbox.at_the_next_post(another_run_supersedes_it)

    outbox.send()

    assert outbox.shown == ["superseded", "blocked"]


@pytest.mark.parametrize("fault", ["500", "ratelimited", "hang-up"])
def test_a_newer_note_does_not_overtake_one_that_waits_to_be_tried_again(outbox, fault):
    outbox.owe("it is down")
    outbox.owe("it is back")
    outbox.bot.slack.fail("chat.postMessage", fault)

    outbox.send()
    outbox.send(after=MINUTE)

    assert outbox.shown == ["it is down", "it is back"]


def test_a_message_that_keeps_failing_holds_the_next_for_one_lease_at_most(outbox):
    outbox.owe("cursed")
    outbox.owe("fine")
    outbox.time_out()

    outbox.send(after=POST_LEASE.total_seconds())

    assert outbox.shown == ["fine"]


def test_a_refused_message_holds_up_nothing(outbox):
    outbox.owe("malformed")
    outbox.owe("fine")
    outbox.bot.slack.fail("chat.postMessage", "invalid_blocks")

    outbox.send()

    assert outbox.shown == ["fine"]


@pytest.mark.parametrize("minutes_late", [0, 10, 50])
def test_one_card_stays_live_when_a_post_lands_after_the_search_for_it(outbox, minutes_late):
    outbox.owe("card", editable=True)
    land = outbox.time_out()
    outbox.send()
    outbox.send(after=MINUTE)

    for minute in range(150):
        if minute == minutes_late:
            land()
        outbox.bot.clock.advance(MINUTE)
        if needs_retry(outbox.ctx):
            outbox.send()

    assert outbox.bot.slack.count("chat.update") == 1
    assert outbox.ctx.store.get(OutboxMessage, "card").search_at is None
    outbox.redraw("card", "approved")
    outbox.send()
    live, copy = outbox.shown
    assert (live, "posted twice" in copy) == ("approved", True)


def test_a_damaged_reply_does_not_keep_its_card_from_being_tried_again(outbox):
    outbox.owe("card", editable=True)
    damaged = {"pk": {"S": "outbox"}, "sk": {"S": f"post#{reply_key('card', 'reply')}#"}}
    deployment = outbox.bot.deployment
    deployment.session.client("dynamodb").put_item(TableName=deployment.name, Item=damaged)

    assert needs_retry(outbox.ctx)


def test_an_edit_that_lands_after_a_later_one_is_put_right(outbox):
    outbox.owe("card", editable=True)
    outbox.send()
    outbox.redraw("card", "running")
    outbox.bot.slack.fail("chat.update", "hang-up")
    outbox.send()
    outbox.redraw("card", "failed")
    outbox.send(after=MINUTE)
    outbox.chat.edit(CHANNEL, outbox.bot.slack.messages(CHANNEL)[0].ts, body("running"))

    outbox.bot.clock.advance(15 * MINUTE)
    assert needs_retry(outbox.ctx)
    outbox.send()

    assert outbox.shown == ["failed"]
    assert not outbox.ctx.store.get(OutboxMessage, "card").is_in_doubt


def test_an_edit_that_slack_turned_away_is_not_repeated_once_it_is_made(outbox):
    outbox.owe("card", editable=True)
    outbox.send()
    outbox.redraw("card", "running")
    outbox.bot.slack.fail("chat.update", "ratelimited")

    for wait in (0, MINUTE, HOUR):
        outbox.send(after=wait)

    assert (outbox.shown, outbox.bot.slack.count("chat.update")) == (["running"], 2)


@pytest.mark.parametrize("doubt", ["search_at", "repeat_at"])
def test_a_closed_card_is_not_archived_while_an_attempt_may_yet_land(outbox, doubt):
    def archive():
        with Failures(outbox.ctx, NotifierFailures) as failures:
            archive_finished(outbox.ctx, failures)
        return outbox.ctx.store.get(OutboxMessage, "card") is None

    store, now = outbox.ctx.store, outbox.now
    store.commit(Card("card", "platform", "coredns", Kind.NEWS, now, (), closed_at=now))
    outbox.owe("card", editable=True)
    outbox.send()
    store.commit(replace(store.get(OutboxMessage, "card"), doubted_at=now, **{doubt: now}))

    assert not archive()
    outbox.send(after=2 * HOUR)
    assert archive()


def test_a_search_for_copies_that_fails_is_made_again(outbox):
    outbox.owe("card", editable=True)
    land = outbox.time_out()
    outbox.send()
    outbox.send(after=MINUTE)
    land()
    outbox.bot.slack.fail("conversations.history", "500")

    outbox.send(after=2 * HOUR)
    outbox.send(after=3 * HOUR)

    assert outbox.shown.count("card") == 1


def test_a_card_that_was_posted_at_the_first_attempt_is_never_searched_for(outbox):
    outbox.owe("card", editable=True)

    outbox.send()
    outbox.send(after=HOUR)

    assert (outbox.shown, outbox.bot.slack.count("conversations.history")) == (["card"], 0)
