"""How trouble reads, for someone who is woken by it."""

from tests.support.bot import ANA, BEN, DAY, EVE, POLL
from tests.support.rollouts import degrade
from tests.support.snapshots import lines_of
from tests.support.trouble import ALARM, WEB, calls, roll_out, start, two_teams


def test_a_call_from_the_trouble_to_the_way_back(bot, snapshot):
    names = "dev-a dev-b prod-pay prod-web prod-x web/test-w"
    window = {"from": "09:00", "to": "09:40"}
    prod = {"alarms": [ALARM], "window": window, "rollback_approvals": 2}
    _, _, pay, *_ = start(bot, names, two_teams(), dev={}, prod=prod, test={})
    card = bot.card
    bot.say("freeze test 3d so that it waits", EVE, WEB)
    bot.press(bot.cards(WEB)[-1], "Approve test", EVE)
    roll_out(bot, "dev", minutes=18)
    roll_out(bot, "prod")

    degrade(pay)
    bot.set_alarm(ALARM, "ALARM")
    bot.tick(2 * POLL)
    [call] = calls(bot)
    snapshot.add("the call", call)
    snapshot.add("the other team's", *calls(bot, WEB), bot.cards(WEB)[-1])
    snapshot.add("the card", card)
    assert (lines_of(call) <= 7, lines_of(card) <= 15) == (True, True)

    snapshot.add("Roll back", bot.press(call, "Roll back"), bot.card)
    bot.press(bot.card, "Approve", ANA)
    snapshot.add("one vote of two", call, bot.ask("status"))
    bot.press(bot.card, "Approve", BEN)
    bot.minutes(9)
    snapshot.add("back", call, bot.press(call, "What happened"))
    bot.tick(8 * DAY)
    snapshot.add("a week later", call)

    snapshot.check()


def test_a_cluster_that_goes_back_by_itself(bot, snapshot):
    _, second = start(bot, "prod-a prod-b", prod={"on_failure": "rollback"})
    second.outcomes = ["fail-degraded"]
    snapshot.add("before the vote", card := bot.card)

    roll_out(bot, "prod", minutes=12)
    snapshot.add("on its way back", *calls(bot), bot.card)
    bot.minutes(9)
    snapshot.add("back", *calls(bot), card, bot.card)

    snapshot.check()
