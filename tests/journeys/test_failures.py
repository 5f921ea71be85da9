"""What the card says when an upgrade goes wrong, and what Resume does then."""

from datetime import timedelta

import pytest

from bot.domain.rollout.progress import PlanState
from bot.domain.rollout.reasons import Code
from tests.support.bot import (
    ANA,
    BEN,
    DAY,
    DNS,
    DNS_NEXT,
    HOUR,
    POLL,
    buttons,
    environment,
    team,
    text_of,
)
from tests.support.rollouts import (
    THREE,
    a_while,
    approve,
    degrade,
    fail_first,
    heal,
    in_status,
    offer,
    started,
)


def test_resume_spreads_nothing_until_the_canary_is_healthy(bot):
    addon, card = fail_first(bot, *THREE)

    bot.press(card, "Resume")
    bot.tick(HOUR)

    assert bot.updates == [("prod-a", DNS_NEXT)]
    assert bot.states() == {"prod-a": "unhealthy", "prod-b": "waiting", "prod-c": "waiting"}
    assert in_status(bot) == bot.states() | {"prod-a": "in trouble"}
    assert card.text.startswith("🔴")

    heal(addon)
    bot.minutes(3)
    assert len(bot.updates) == 1
    bot.minutes(30)
    assert set(bot.states().values()) == {"healthy"}


def test_resume_starts_nothing_for_another_team(bot):
    addon = bot.cluster("prod-a").addons["coredns"]
    bot.cluster("prod-b-a")
    bot.cluster("prod-z")
    teams = {"web": team("CWEB", match={"names": "*-z"}), "platform": team(match={"names": "*-a"})}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    approve(bot)
    web = approve(bot, bot.cards("CWEB")[-1])
    bot.minutes(3)
    degrade(addon)
    bot.minutes(3)

    heal(addon)
    bot.press(bot.card, "Resume")
    a_while(bot, 2)

    assert bot.reasons("prod-z", web) == [Code.ON_HOLD]
    assert started(bot) == ["prod-a", "prod-b-a"]


@pytest.mark.emulator
def test_a_rollback_voids_the_resume_button_and_going_on_needs_one_that_shows_it(bot):
    _, card = fail_first(bot, *THREE, voters=(ANA, BEN))
    resume = buttons(card)["Resume prod (3)"]
    bot.press(card, "Roll back")
    approve(bot, voters=(ANA, BEN))
    bot.minutes(9)
    bot.tick(DAY)

    for voter in (ANA, BEN):
        assert "on hold" in bot.press(card, resume, voter)
    bot.minutes(9)

    assert bot.updates == [("prod-a", DNS_NEXT), ("prod-a", DNS)]
    assert bot.states(card) == {"prod-a": "rolled_back", "prod-b": "stopped", "prod-c": "stopped"}
    assert in_status(bot) == {}
    assert not card.text.startswith("🔴")
    [again] = [plan for plan in bot.view(card).plans if plan.state is PlanState.OFFERED]
    assert [hold.version for hold in again.holds] == [DNS_NEXT]
    assert again.plan.votes == ()


def test_a_failure_is_red_until_it_is_seen_healthy(bot):
    addon, card = fail_first(bot)

    bot.tick(POLL)
    assert (bot.states(), in_status(bot)) == ({"prod-a": "failed"}, {"prod-a": "in trouble"})
    assert "✅" not in text_of(card)
    assert "DEGRADED" in bot.audit("failed")[0].detail

    heal(addon)
    bot.tick(POLL)
    assert (bot.states(), in_status(bot)) == ({"prod-a": "healthy"}, {})


def test_an_upgrade_by_hand_is_not_green_while_it_is_unhealthy(bot):
    addon = offer(bot)
    addon.version = DNS_NEXT
    degrade(addon)

    bot.tick(POLL)

    assert "✅" not in text_of(bot.card)
    assert bot.card.text.startswith("🔴")


def test_an_update_with_lost_replies_and_a_lagging_list_is_adopted_and_judged(bot):
    addon = offer(bot, "prod-a", "prod-b", grace="0")
    addon.outcomes = ["succeed-then-degrade"]
    bot.eks.fail("UpdateAddon", "lose-reply", times=5)
    bot.eks.history.list_lag = timedelta(hours=1)

    approve(bot)
    bot.minutes(9, each=1)

    assert bot.states() == {"prod-a": "failed", "prod-b": "stopped"}
    assert bot.updates == [("prod-a", DNS_NEXT)]


def test_after_resume_the_cluster_that_failed_goes_alone_though_another_took_the_version(bot):
    offer(bot, *THREE, max_parallel=2)
    _, second, third = bot.eks.clusters
    second.addons["coredns"].outcomes, third.status = ["fail"], "UPDATING"
    card = approve(bot)
    bot.minutes(15)
    third.status = "ACTIVE"

    bot.press(card, "Resume")
    assert bot.states() == {"prod-a": "healthy", "prod-b": "updating", "prod-c": "waiting"}
    bot.minutes(21)

    assert set(bot.states().values()) == {"healthy"}


@pytest.mark.parametrize(
    ("fails", "other", "order"), [("dev", "prod", {"after": "dev"}), ("prod", "dev", {})]
)
def test_an_offer_tells_of_a_failure_in_any_other_environment(bot, fails, other, order):
    addon = bot.cluster(f"{fails}-a").addons["coredns"]
    bot.cluster(f"{other}-z")
    teams = {"web": team("CWEB", match={"names": "*-z"}), "platform": team(match={"names": "*-a"})}
    prod = environment("prod", **order)
    bot.start(environments={"dev": environment("dev"), "prod": prod}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    approve(bot)
    bot.minutes(3)
    degrade(addon)
    bot.minutes(3)

    card = bot.cards("CWEB")[-1]
    [offered] = bot.view(card).plans
    assert [reason.code for reason in offered.waits] == ([Code.SOAK_UNHEALTHY] if order else [])
    assert "on hold" in card.text
    assert f"failed on {fails}-a" in text_of(card)
