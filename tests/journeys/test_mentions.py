"""Who is called, by a new message, and who is not."""

import pytest

from bot.app.answer.status import ask_status
from bot.domain.news.cards import ReplyKind
from tests.support.bot import (
    ADMIN,
    ANA,
    BEN,
    DAY,
    DNS,
    DNS_NEXT,
    EVE,
    HOUR,
    POLL,
    environment,
    team,
    text_of,
)
from tests.support.trouble import calls

TEAM = [ANA, BEN, EVE]


def offer(bot, settings=None, **policy):
    addon = bot.cluster("prod-a").addons["coredns"]
    teams = {"platform": team(**{"approvers": TEAM} | (settings or {}))}
    bot.start(environments={"prod": environment("prod", **policy)}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    return addon


def replies(bot):
    """For each reply: whether it is also sent to the channel, and whom it mentions."""
    return [(reply.broadcast, bot.slack.live_mentions(reply)) for reply in bot.card.replies]


def called(bot):
    """For each call about trouble, whom it mentions. No reply on the card may call them again."""
    assert [mentions for _, mentions in replies(bot) if mentions] == []
    return [bot.slack.live_mentions(call) for call in calls(bot)]


def everyone(*ids):
    return [f"<@{id}>" for id in ids]


def test_a_first_vote_calls_the_remaining_approvers(bot):
    bot.slack.groups["SONCALL"] = [EVE]
    offer(bot, {"approvers": [ANA, BEN, "SONCALL"]}, approvals=2)
    assert bot.slack.live_mentions(bot.card) == []

    bot.press(bot.card, "Approve")
    bot.tick(POLL)

    assert replies(bot) == [(False, [f"<@{BEN}>", "<!subteam^SONCALL>"])]


@pytest.mark.parametrize(("mention", "ids"), [("on", TEAM), ("off", [])])
def test_a_required_card_calls_the_teams_approvers(bot, mention, ids):
    offer(bot, {"mention": mention})

    bot.say(f"block coredns {DNS} drops queries")

    assert bot.slack.live_mentions(bot.card) == everyone(*ids)


def test_a_card_that_becomes_required_calls_them_in_a_reply(bot):
    offer(bot)
    hazard = {
        "addon": "coredns",
        "from": DNS,
        "fixed": DNS_NEXT,
        "problem": "It leaks.",
        "remedy": "Go on.",
    }

    bot.start(**bot.settings | {"hazards": {"leak": hazard}})

    assert replies(bot) == [(True, everyone(*TEAM))]


def test_a_team_can_turn_mentions_off(bot):
    offer(bot, {"mention": "off"}, approvals=2)

    bot.press(bot.card, "Approve")

    assert replies(bot) == [(False, [])]


@pytest.mark.parametrize(("mention", "ids"), [("on", TEAM), ("off", [])])
def test_a_failure_calls_the_teams_approvers(bot, mention, ids):
    offer(bot, {"mention": mention}).outcomes = ["fail"]

    bot.press(bot.card, "Approve", BEN)
    bot.minutes(9)

    assert called(bot) == [everyone(*ids)]


def test_a_missing_alarm_calls_those_who_approved_the_plan(bot):
    offer(bot, alarms=["gone"])

    bot.press(bot.card, "Approve", BEN)
    bot.minutes(9)

    assert replies(bot) == [(True, everyone(BEN))]


def test_votes_that_expire_are_told_to_the_channel(bot):
    offer(bot, approvals=2)
    bot.press(bot.card, "Approve")

    bot.tick(4 * DAY)

    assert replies(bot)[1:] == [(True, everyone(*TEAM))]


def test_an_approval_that_expires_is_told_to_the_channel(bot):
    offer(bot)
    bot.say("freeze prod audit")
    bot.press(bot.card, "Approve")

    bot.tick(15 * DAY)

    assert replies(bot) == [(True, everyone(ANA))]


def test_a_cluster_that_needs_a_new_approval_is_never_only_an_edit(bot):
    offer(bot).configuration = '{"replicaCount": 3}'

    bot.press(bot.card, "Approve")

    assert bot.offers() == {"prod": ["prod-a"]}
    assert [reply.broadcast for reply in bot.card.replies][-1]


def test_whoever_asks_for_a_card_is_not_called_to_it(bot):
    offer(bot)

    bot.say("upgrade prod coredns", EVE)

    assert len(bot.cards()) == 2
    assert bot.slack.live_mentions(bot.card) == []


@pytest.mark.parametrize("first_card", ["open", "done", "skipped"])
def test_a_second_control_plane_upgrade_is_told_to_the_channel(bot, first_card):
    first, second = bot.cluster("prod-a"), bot.cluster("prod-b")
    bot.start(environments={"prod": environment("prod")})
    bot.eks.release("coredns", DNS_NEXT, ["1.34"])
    first.kubernetes = "1.34"
    bot.tick(POLL)
    if first_card != "open":
        bot.press(bot.card, "Approve" if first_card == "done" else "Skip")
        bot.minutes(9)

    second.kubernetes = "1.34"
    bot.tick(DAY)

    assert "prod-b" in bot.offers()["prod"]
    if first_card == "open":
        assert [("prod-b" in text_of(r), r.broadcast) for r in bot.card.replies] == [(True, True)]
    else:
        assert len(bot.cards()) == 2


@pytest.mark.parametrize(
    "lift", [lambda bot: bot.say("unfreeze", ADMIN), lambda bot: bot.tick(3 * HOUR)]
)
def test_a_freeze_and_its_lifting_are_told_once_to_each_team_that_it_holds(bot, lift):
    bot.cluster("prod-a")
    bot.cluster("dev-a")
    teams = {"platform": team(match={"names": "p*"}), "web": team("CWEB", match={"names": "d*"})}
    bot.start(environments={name: environment(name) for name in ("dev", "prod")}, teams=teams)

    bot.say(f"freeze prod 2h <!channel> @here {DNS}", ADMIN)
    bot.tick(POLL)
    assert len(bot.notes()) == 1
    lift(bot)
    bot.tick(POLL)

    assert (len(bot.notes()), bot.notes("CWEB")) == (2, [])
    assert [bot.slack.live_mentions(message) for message in bot.slack.messages()] == [[]] * 4


def test_a_failure_does_not_call_a_voter_who_may_no_longer_act(bot):
    offer(bot).outcomes = ["fail"]
    bot.press(bot.card, "Approve", BEN)

    bot.configure(**bot.settings | {"teams": {"platform": team(approvers=[ANA, EVE])}})
    bot.minutes(9)

    assert called(bot) == [everyone(ANA, EVE)]


def test_a_plan_that_needs_help_calls_the_team_once_its_voter_may_no_longer_act(bot):
    bot.set_alarm("dns", "OK")
    offer(bot, alarms=["dns"])
    bot.press(bot.card, "Approve", BEN)

    bot.configure(**bot.settings | {"teams": {"platform": team(approvers=[ANA, EVE])}})
    bot.set_alarm("dns", "INSUFFICIENT_DATA")
    bot.minutes(9)

    assert replies(bot) == [(True, everyone(ANA, EVE))]


def test_a_plan_that_another_teams_failure_ends_calls_its_own_approvers(bot):
    bot.cluster("prod-a")
    bot.cluster("prod-z").addons["coredns"].outcomes = ["fail"]
    teams = {"web": team("CWEB", match={"names": "*-z"}), "platform": team(match={"names": "*-a"})}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("coredns", DNS_NEXT)

    bot.press(bot.cards("CWEB")[-1], "Approve")
    bot.press(bot.card, "Approve", BEN)
    bot.minutes(9)
    bot.tick(HOUR)

    assert called(bot) == [everyone(ANA, BEN)]


def dev_then_prod(bot, **dev):
    addon = bot.cluster("dev-a").addons["coredns"]
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="1h")
    bot.start(environments={"dev": environment("dev", **dev), "prod": prod})
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve dev")
    return addon


def test_ill_health_after_the_bake_is_one_call_for_the_cluster_and_the_plan_that_it_ends(bot):
    addon = dev_then_prod(bot)
    bot.press(bot.card, "Approve prod", BEN)
    bot.minutes(9)

    addon.status, addon.issues = "DEGRADED", ["AccessDenied"]
    bot.tick(POLL)
    bot.tick(HOUR)

    assert called(bot) == [everyone(ANA, BEN)]
    assert "Stopped: prod-a" in text_of(calls(bot)[0])


def test_an_environment_is_not_called_ready_for_a_version_on_hold(bot):
    bot.set_alarm("dns", "OK")
    dev_then_prod(bot, alarms=["dns"])
    bot.set_alarm("dns", "ALARM")
    bot.minutes(6)
    bot.set_alarm("dns", "OK")
    before = replies(bot)

    bot.tick(POLL)
    bot.tick(2 * HOUR)

    assert bot.view().plans[-1].waits == ()
    assert (replies(bot), bot.offers()) == (before, {"prod": ["prod-a"]})


def test_reads_that_go_on_failing_call_the_approvers_once(bot):
    offer(bot)
    bot.eks.fail("ListUpdates", "denied", times=1000)
    bot.press(bot.card, "Approve", BEN)

    bot.minutes(27)
    assert replies(bot) == []
    bot.minutes(21)

    assert replies(bot) == [(True, everyone(BEN))]


def test_a_plan_that_another_teams_rollback_ends_calls_its_own_approvers(bot):
    bot.cluster("prod-a").status = "UPDATING"
    bot.cluster("prod-z")
    teams = {"web": team("CWEB", match={"names": "*-z"}), "platform": team(match={"names": "*-a"})}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve", BEN)

    for label in ("Approve", "Roll back", "Approve rollback"):
        bot.press(bot.cards("CWEB")[-1], label)
        bot.minutes(9)

    assert called(bot) == [everyone(ANA, BEN)]


def test_a_rollback_is_in_the_status_until_it_expires_which_the_channel_is_told(bot):
    offer(bot)
    bot.press(bot.card, "Approve")
    bot.minutes(9)
    bot.eks.clusters[0].status = "UPDATING"
    bot.press(bot.card, "Roll back")
    bot.press(bot.card, "Approve")
    [waiting] = ask_status(bot.deployment.wiring().ctx).rollouts
    assert waiting.plan.rollback

    bot.tick(15 * DAY)

    assert ReplyKind.ENDED.key(waiting.plan.id) in bot.view().card.said
    assert replies(bot) == [(True, everyone(ANA))]
