"""How much the notifier does when it is woken: one team's cards, all, some, or none."""

from unittest.mock import patch

import pytest

from bot.app.announce import reconciler
from bot.app.jobs import Announce
from bot.app.records.failures import load_failures
from bot.app.records.outbox import needs_retry
from bot.app.timing import NOTIFIER_WRITES_FOR
from bot.domain.news.cards import Card
from bot.domain.rollout.reasons import Code
from sandbox.emulator import OWN_ACCOUNT
from sandbox.events import schedule_event
from sandbox.memory.client import DirectClient
from tests.support.bot import BEN, CHANNEL, DNS_LATER, DNS_NEXT, MINORS, POLL, environment, team

OTHERS = "COTHERS"


@pytest.fixture
def bot(bot):
    for owner in ("ours", "theirs"):
        for place in ("dev", "prod"):
            bot.cluster(f"{place}-{owner}", tags={"team": owner})
    bot.start(
        environments={
            "dev": environment("dev", approvals=2),
            "prod": environment("prod", after="dev"),
        },
        teams={
            name: team(channel, match={"tags": {"team": name}})
            for name, channel in (("ours", CHANNEL), ("theirs", OTHERS))
        },
    )
    bot.release("coredns", DNS_NEXT)
    return bot


@pytest.fixture
def cards_read(bot, monkeypatch):
    """The ids of the cards that queries have returned since the release."""
    found, send = set(), DirectClient.send

    def watched(client, call):
        reply = send(client, call)
        keys = (item["sk"]["S"].split("#") for item in reply.get("Items", ()))
        found.update(key[1] for key in keys if key[0] in ("card", "post"))
        return reply

    monkeypatch.setattr(DirectClient, "send", watched)
    return found


def card_id(bot, team_name):
    return next(card.id for card in bot.store.all(Card) if card.team == team_name)


def a_full_pass_changes_nothing(bot):
    calls = len(bot.slack.calls)
    bot.deployment.invoke("notifier", schedule_event(bot.clock.now()))
    return len(bot.slack.calls) == calls


def test_a_vote_is_drawn_and_told_without_working_on_another_teams_card(bot):
    theirs = bot.cards(OTHERS)[-1]
    with patch.object(reconciler, "draft", side_effect=reconciler.draft) as draft:
        bot.press(bot.card, "Approve dev")

    assert {call.args[0].team for call in draft.call_args_list} == {"ours"}
    assert (len(bot.card.replies), theirs.replies) == (1, [])
    assert a_full_pass_changes_nothing(bot)


def test_each_step_of_a_rollout_is_drawn_as_the_full_pass_would(bot):
    for step in (
        lambda: bot.press(bot.card, "Approve dev"),
        lambda: bot.press(bot.card, "Approve dev", BEN),
        lambda: bot.press(bot.card, "Approve prod"),
        *[lambda: bot.minutes(3)] * 6,
    ):
        step()
        assert a_full_pass_changes_nothing(bot)
    assert bot.states()["dev-ours"] == "healthy"


@pytest.mark.parametrize("outcome", ["fail", "succeed-then-degrade"])
def test_trouble_in_one_teams_step_reaches_the_others_card_at_once(bot, outcome):
    theirs = bot.cards(OTHERS)[-1]
    drawn = theirs.blocks
    bot.eks.clusters[0].addons["coredns"].outcomes = [outcome]
    bot.press(bot.card, "Approve dev")
    bot.press(bot.card, "Approve dev", BEN)
    bot.minutes(6)

    assert theirs.blocks != drawn
    assert a_full_pass_changes_nothing(bot)


def test_a_pass_for_one_team_does_not_clear_another_teams_failure(bot):
    wiring = bot.deployment.wiring()
    damaged = {"pk": {"S": "cards"}, "sk": {"S": f"card#{card_id(bot, 'theirs')}#"}}
    bot.deployment.session.client("dynamodb").put_item(TableName=bot.deployment.name, Item=damaged)
    bot.tick()
    failures = load_failures(wiring.ctx)

    wiring.ctx.queues.send(Announce(teams=("ours",)))
    bot.deployment.drain()

    assert load_failures(wiring.ctx) == failures != []


def test_wake_ups_that_were_waiting_when_a_pass_began_need_no_pass_of_their_own(bot, cards_read):
    queues = bot.deployment.wiring().ctx.queues
    queues.send(*[Announce(changed_at=bot.clock.now())] * 3)
    bot.deployment.deliver_one("notifier")
    cards_read.clear()

    bot.deployment.drain()
    assert not cards_read

    queues.send(Announce(changed_at=bot.clock.now()))
    bot.deployment.drain()
    assert len(cards_read) >= 2


def test_a_pass_for_one_team_draws_a_soak_that_is_earned_on_another_teams_clusters(bot):
    bot.eks.delete_cluster(next(each for each in bot.eks.clusters if each.name == "dev-ours"))
    bot.cluster("dev-far", tags={"team": "theirs"}, account="111111111111")
    bot.start(**bot.settings | {"accounts": [OWN_ACCOUNT, "111111111111"]})

    bot.press(bot.card, "Approve prod")

    assert bot.reasons("prod-ours") == [Code.SOAK_NOT_BEGUN]
    assert a_full_pass_changes_nothing(bot)


def test_a_pass_that_runs_out_of_time_is_carried_on_without_waiting_for_a_poll(bot, monkeypatch):
    commit_cards = reconciler.commit_cards

    def slowly(store, writes):
        commit_cards(store, writes)
        bot.clock.advance(NOTIFIER_WRITES_FOR.total_seconds() if writes else 0)

    monkeypatch.setattr(reconciler, "commit_cards", slowly)
    bot.eks.release("coredns", DNS_LATER, MINORS)
    bot.clock.advance(POLL)
    bot.deployment.fire("poller")
    assert len(bot.cards(None)) == 3

    bot.minutes(1, each=1)
    assert len(bot.cards(None)) == 4

    bot.minutes(2, each=1)
    assert not needs_retry(bot.deployment.wiring().ctx)
