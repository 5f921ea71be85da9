"""A release that words things differently edits the cards, and tells nobody anything again."""

import pytest

from bot.app.wording import pins, reasons
from tests.support.bot import DNS, POLL, text_of
from tests.support.pull_requests import REPOSITORY, offer

pytestmark = pytest.mark.slow


def marked(selector):
    return {"eks/a.tf": f'v = "{DNS}" # eksbot: {selector} coredns'.encode()}


def told(bot):
    posts = [
        message.ts for channel in bot.slack.channels.values() for message in channel.log.values()
    ]
    return posts, [list(pull.comments) for pull in bot.github.pulls]


@pytest.mark.parametrize(
    ("before", "after", "comments"), [("prdo", "prdo", []), ("prod", "all", [1])]
)
def test_nobody_is_told_again_when_every_reason_is_reworded(
    bot, monkeypatch, before, after, comments
):
    offer(bot, marked(before))
    bot.press(bot.card, "Approve prod")
    bot.github.push(REPOSITORY, "main", marked(after) | {"README": b"x"})
    bot.tick(POLL)
    bot.minutes(2)
    first = told(bot)
    assert sum(" needs help: " in text_of(reply) for reply in bot.card.replies) == 1
    assert list(map(len, first[1])) == comments

    for module in (reasons, pins):
        reworded = {code: f"reworded {words}" for code, words in module._WORDS.items()}
        monkeypatch.setattr(module, "_WORDS", reworded)
    bot.tick(POLL)
    bot.minutes(2)

    assert "reworded" in text_of(bot.card)
    assert told(bot) == first
