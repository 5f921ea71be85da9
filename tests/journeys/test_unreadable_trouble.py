"""A hold, a run or a team's calls that cannot be decoded holds up only what depends on it."""

from bot.app.records.calls import Calls
from bot.domain.fleet.holds import Hold
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.runs import Run
from tests.support.bot import CNI, DNS, DNS_LATER, DNS_NEXT, EVE, POLL, text_of
from tests.support.damage import damaged
from tests.support.rollouts import a_while, degrade, fail_first, heal, started
from tests.support.trouble import WEB, calls, on_hold, roll_out, start, two_teams


def test_an_unreadable_hold_bars_its_version_and_no_other_add_on(bot):
    addon, card = fail_first(bot, "prod-a", "prod-b")
    heal(addon)
    bot.say("freeze prod 10m so that it waits")
    bot.press(card, "Resume")

    with damaged(bot, *bot.store.all(Hold)) as item:
        bot.release("vpc-cni", CNI[1])
        bot.press(bot.card, "Approve")
        a_while(bot, 3)
        assert bot.updates[1:] == [("prod-a", CNI[1]), ("prod-b", CNI[1])]
        assert Code.STORE_UNREAD in bot.reasons("prod-b", card)
        assert item in bot.say("status")
    a_while(bot, 2)

    assert (bot.updates[3:], len(calls(bot))) == ([("prod-b", DNS_NEXT)], 1)


def test_an_unreadable_hold_does_not_bar_a_later_version(bot):
    addon, _ = fail_first(bot)
    heal(addon)

    with damaged(bot, *bot.store.all(Hold)):
        bot.release("coredns", DNS_LATER)
        bot.press(bot.card, "Approve")

    assert bot.updates == [("prod-a", DNS_NEXT), ("prod-a", DNS_LATER)]


def test_an_unreadable_hold_does_not_bar_the_way_back(bot):
    addon, _ = fail_first(bot)

    with damaged(bot, *bot.store.all(Hold)):
        assert "/eks rollback" in bot.press(calls(bot)[0], "Roll back")
        bot.say("rollback prod coredns")
        bot.press(bot.card, "Approve rollback")
        bot.minutes(9)

    assert addon.version == DNS


def test_a_vote_that_was_not_shown_an_unreadable_hold_starts_nothing_once_it_is_mended(bot):
    [addon, _] = start(bot, "dev-a prod-a", dev={}, prod={})
    addon.outcomes = ["fail"]
    roll_out(bot, "dev")

    with damaged(bot, *bot.store.all(Hold)):
        bot.tick(POLL)
        bot.press(bot.card, "Approve prod")
    a_while(bot)

    assert (started(bot), bot.reasons("prod-a")) == (["dev-a"], [Code.ON_HOLD])


def test_an_unreadable_run_holds_up_its_own_plan_and_no_other_teams(bot):
    start(bot, "prod-a prod-b web/test-a", two_teams(), prod={}, test={})
    roll_out(bot, "prod", minutes=3)

    with damaged(bot, *bot.store.all(Run)) as item:
        roll_out(bot, "test", bot.cards(WEB)[-1], EVE)
        a_while(bot)
        assert started(bot) == ["prod-a", "test-a"]
        assert bot.states(bot.cards(WEB)[-1]) == {"test-a": "healthy"}
        assert item in bot.say("status")
    a_while(bot, 2)

    assert started(bot) == ["prod-a", "test-a", "prod-b"]
    assert (on_hold(bot), bot.audit("outside-change")) == ([], [])


def test_a_cluster_whose_run_is_unreadable_is_still_watched(bot):
    [addon] = start(bot, "prod-a", prod={})
    roll_out(bot, "prod")

    with damaged(bot, *bot.store.all(Run)):
        degrade(addon)
        bot.tick(POLL)
        assert [DNS in text_of(call) for call in calls(bot)] == [True]
    bot.tick(POLL)

    assert (on_hold(bot), len(calls(bot))) == ([("prod-a", "unhealthy")], 1)


def test_a_teams_unreadable_calls_delay_only_its_own_and_repeat_none(bot):
    addons = start(bot, "prod-a prod-b web/test-a", two_teams(), prod={}, test={})
    roll_out(bot, "prod", minutes=21)
    roll_out(bot, "test", bot.cards(WEB)[-1], EVE)
    degrade(addons[0])
    bot.tick(POLL)

    with damaged(bot, *bot.store.all(Calls)) as item:
        degrade(addons[1])
        degrade(addons[2])
        bot.tick(POLL)
        assert (len(on_hold(bot)), len(calls(bot)), len(calls(bot, WEB))) == (3, 1, 1)
        assert bot.states()["prod-b"] == "unhealthy"
        assert item in bot.say("status")
    bot.tick(POLL)

    assert (len(calls(bot)), len(calls(bot, WEB))) == (2, 1)
    assert "prod-b" in calls(bot)[-1].text
