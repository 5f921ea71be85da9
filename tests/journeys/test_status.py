"""`/eks status` keeps each cluster that a card shows as unwell, and names it once."""

from bot.app.answer.status import ask_status
from tests.support.bot import DNS_LATER, DNS_NEXT, environment, team
from tests.support.rollouts import a_while, approve, degrade, fail_first, heal, in_status, offer
from tests.support.trouble import calls, on_hold


def test_a_failure_that_a_rollback_did_not_mend_stays_until_it_heals(bot):
    addon, card = fail_first(bot)
    bot.press(card, "Roll back")
    approve(bot)
    bot.minutes(3)
    degrade(addon)
    a_while(bot, 2)
    assert in_status(bot) == {"prod-a": "still_ill"}

    heal(addon)
    a_while(bot)
    assert in_status(bot) == {}


def test_an_upgrade_by_hand_stays_until_it_heals(bot):
    addon = offer(bot)
    addon.version = DNS_NEXT
    degrade(addon)
    a_while(bot)
    assert in_status(bot) == {"prod-a": "in trouble"}

    heal(addon)
    a_while(bot)
    assert in_status(bot) == {}


def test_the_card_of_a_team_that_only_watches_adds_no_line_to_a_failure(bot):
    bot.cluster("prod-a").addons["coredns"].outcomes = ["fail-degraded"]
    teams = {"platform": team(), "watch": {"channel": "CWATCH", "digest": "off"}}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("coredns", DNS_NEXT)

    approve(bot)
    a_while(bot)

    troubles = ask_status(bot.ctx).troubles
    assert [c.incident.name for each in troubles for c in each.casualties] == ["prod-a"]


def test_an_update_that_fails_is_not_held_against_the_upgrade_before_it(bot):
    addon = offer(bot)
    first = approve(bot)
    a_while(bot)
    bot.release("coredns", DNS_LATER)
    addon.outcomes = ["fail"]

    approve(bot)
    a_while(bot)

    assert [each.version for each in ask_status(bot.ctx).troubles] == [DNS_LATER]
    assert (on_hold(bot, DNS_NEXT), len(calls(bot))) == ([], 1)
    assert bot.states(first) != {"prod-a": "unhealthy"}
