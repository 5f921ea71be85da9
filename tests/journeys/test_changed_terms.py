"""What an approval rested on changes after a vote."""

import pytest

from bot.domain.rollout.reasons import Code
from tests.support.bot import (
    ANA,
    BEN,
    DNS_LATER,
    DNS_NEXT,
    EVE,
    HOUR,
    environment,
    team,
)
from tests.support.rollouts import (
    approve,
    offer,
)


def test_a_soak_that_can_no_longer_be_earned_voids_the_approval(bot):
    dev = bot.cluster("dev-a").addons["coredns"]
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="24h")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    dev.version = DNS_NEXT
    bot.release("coredns", DNS_NEXT)
    card = approve(bot)

    bot.tick(HOUR)
    dev.version = DNS_LATER
    bot.release("coredns", DNS_LATER)

    assert bot.updates == []
    assert bot.reasons("prod-a", card) == [Code.SOAK_IMPOSSIBLE]


@pytest.mark.parametrize("listed_in", ["the configuration", "a group"])
def test_the_vote_of_someone_who_may_no_longer_approve_is_dropped(bot, listed_in):
    def deploy(*approvers):
        bot.slack.groups["SONCALL"] = list(approvers)
        listed = ["SONCALL"] if listed_in == "a group" else list(approvers)
        environments = {"prod": environment("prod", approvals=2)}
        bot.start(environments=environments, teams={"platform": team(approvers=listed)})

    bot.cluster("prod-a")
    deploy(ANA, BEN)
    bot.release("coredns", DNS_NEXT)
    approve(bot)
    deploy(BEN, EVE)

    approve(bot, voters=(BEN,))
    assert bot.updates == []
    approve(bot, voters=(EVE,))

    assert [vote.by.id for vote in bot.view().plans[0].plan.votes] == [BEN, EVE]
    assert bot.updates == [("prod-a", DNS_NEXT)]


def test_a_renamed_environment_keeps_the_bake_and_alarms_of_a_step_under_way(bot):
    bot.set_alarm("dns", "OK")
    offer(bot, bake="1h", alarms=["dns"])
    approve(bot)
    bot.configure(environments={"live": environment("prod")})

    bot.minutes(12)
    assert bot.states() == {"prod-a": "baking"}
    bot.set_alarm("dns", "ALARM")
    bot.minutes(3)

    assert bot.audit("step-done") == []
    assert len(bot.audit("failed")) == 1
