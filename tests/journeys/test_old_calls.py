"""A call is kept true for a week, and then says that it no longer is."""

import pytest

from bot.app.records.outbox import OutboxMessage
from tests.support.bot import DAY, DNS, DNS_NEXT, POLL, text_of
from tests.support.rollouts import fail_first, heal, in_status
from tests.support.trouble import calls

CLOSED = "no longer updated"


@pytest.fixture
def addon(bot):
    return fail_first(bot)[0]


def test_a_call_follows_its_cluster_for_a_week(bot, addon):
    [call] = calls(bot)
    bot.tick(6 * DAY)
    assert "DEGRADED" in text_of(call)

    heal(addon)
    bot.tick(POLL)

    assert not any(words in text_of(call) for words in ("🔴", CLOSED))


def test_after_a_week_it_says_so_once_and_is_put_away(bot, addon):
    [call] = calls(bot)
    bot.tick(7 * DAY + POLL)
    assert CLOSED in text_of(call)
    assert in_status(bot) == {"prod-a": "in trouble"}
    edits = call.edits

    heal(addon)
    bot.tick(POLL)
    bot.tick(POLL)

    assert (calls(bot), call.edits) == ([call], edits)
    assert call.ts not in [post.ts for post in bot.store.all(OutboxMessage)]


def test_its_last_edit_waits_for_slack(bot, addon):
    [call] = calls(bot)
    bot.slack.fail("chat.update", "500", times=None)
    bot.tick(7 * DAY + POLL)
    bot.tick(POLL)
    assert CLOSED not in text_of(call)

    bot.slack.heal()
    bot.tick(POLL)

    assert CLOSED in text_of(call)


def test_it_still_says_what_happened_and_the_card_still_has_the_way_back(bot, addon):
    [call] = calls(bot)
    bot.tick(7 * DAY + POLL)
    bot.tick(POLL)

    assert "prod-a" in bot.press(call, "What happened")
    bot.press(bot.card, "Roll back")

    assert bot.paths() == {"prod-a": (DNS_NEXT, DNS)}
