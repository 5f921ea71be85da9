"""Clusters that are unhealthy before an upgrade, or short of replicas during one."""

import pytest

from bot.domain.rollout.reasons import Code
from tests.support.bot import (
    DNS_LATER,
    DNS_NEXT,
    POLL,
    buttons,
    text_of,
)
from tests.support.rollouts import (
    THREE,
    approve,
    degrade,
    heal,
    offer,
)


@pytest.mark.parametrize("heals", [True, False])
def test_ill_health_on_the_card_may_be_started_from_after_a_healthy_canary(bot, heals):
    addon = offer(bot, "prod-a", "prod-b")
    degrade(addon)
    bot.tick(POLL)
    assert "AccessDenied" in text_of(bot.card)

    approve(bot)
    bot.minutes(9)
    assert bot.updates == [("prod-b", DNS_NEXT), ("prod-a", DNS_NEXT)]
    bot.clock.advance(180)
    bot.eks.settle()
    heal(addon) if heals else degrade(addon)
    bot.minutes(9)

    assert bot.states() == {"prod-a": "healthy" if heals else "still_ill", "prod-b": "healthy"}
    assert bot.card.text.startswith("✅") is heals


def test_an_ill_cluster_is_never_upgraded_without_a_person(bot):
    addon = offer(bot, auto="patch")
    approve(bot)
    bot.minutes(9)
    degrade(addon)

    bot.release("coredns", DNS_LATER)

    assert bot.updates == [("prod-a", DNS_NEXT)]
    assert "Approve prod (1)" in buttons(bot.card)


def test_an_add_on_that_was_never_created_gets_a_remedy_and_no_button(bot):
    offer(bot).status = "CREATE_FAILED"

    bot.tick(POLL)

    assert bot.view().plans == ()
    assert "delete-addon --preserve" in text_of(bot.card)


def test_too_few_replicas_get_a_grace_in_which_nothing_else_starts(bot):
    offer(bot, *THREE, max_parallel=2, bake="2m")
    bot.eks.clusters[1].addons["coredns"].outcomes = ["fail-then-heal"]
    bot.eks.clusters[2].status = "UPDATING"
    approve(bot)
    bot.minutes(7, each=1)
    bot.eks.clusters[2].status = "ACTIVE"

    bot.minutes(1, each=1)
    assert bot.reasons("prod-b") == [Code.IN_GRACE]
    assert bot.reasons("prod-c") == [Code.UNHEALTHY_ELSEWHERE]
    bot.minutes(18)

    assert set(bot.states().values()) == {"healthy"}
    assert bot.audit("failed") == []


def test_a_card_for_another_version_than_the_advised_one_has_the_same_notes(bot):
    degrade(offer(bot))
    bot.release("coredns", DNS_LATER)
    advised = bot.view().entries[0].notes

    bot.say(f"upgrade prod coredns {DNS_NEXT}")

    assert bot.view().entries[0].notes == advised != ()
