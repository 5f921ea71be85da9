"""Why a plan waits, what people are told of it, and that it holds up no other."""

import pytest

from bot.app.advance.steps import Steps
from bot.app.answer.status import ask_status
from bot.app.wording.reasons import explain
from bot.domain.rollout.progress import Button
from bot.domain.rollout.reasons import Code
from tests.support.bot import (
    CNI,
    DAY,
    DNS_NEXT,
    MINORS,
    POLL,
    environment,
    team,
    text_of,
)
from tests.support.rollouts import (
    approve,
    offer,
)


def test_an_alarm_with_no_data_holds_the_bake_and_the_channel_is_told_what_to_set(bot):
    bot.set_alarm("dns", "OK")
    offer(bot, alarms=["dns"])
    approve(bot)
    bot.set_alarm("dns", "INSUFFICIENT_DATA")

    bot.minutes(12)

    assert (bot.states(), bot.reasons("prod-a")) == ({"prod-a": "baking"}, [Code.ALARM_NO_DATA])
    assert [("TreatMissingData" in text_of(r), r.broadcast) for r in bot.card.replies] == [(1, 1)]


def test_a_role_that_may_not_be_passed_is_a_wait_that_names_the_setting(bot):
    role = "arn:aws:iam::000000000000:role/AmazonEKS_dns"
    bot.cluster("prod-a").addons["coredns"].role = role
    bot.start(environments={"prod": environment("prod")})
    bot.release("coredns", DNS_NEXT)
    bot.eks.denied_message = f"User: writer is not authorized to perform: iam:PassRole on {role}"
    bot.eks.fail("UpdateAddon", "denied", times=2)

    approve(bot)
    bot.minutes(12)
    assert (bot.states(), bot.reasons("prod-a")) == (
        {"prod-a": "waiting"},
        [Code.ROLE_NOT_PASSABLE],
    )
    assert bot.eks.count("UpdateAddon") == 1
    assert list(bot.view().plans[0].buttons) == [Button.CANCEL]
    bot.minutes(30)

    assert bot.states() == {"prod-a": "healthy"}
    assert (len(bot.audit("step")), bot.audit("failed")) == (1, [])


def test_a_late_environment_is_told_the_add_on_and_what_it_still_waits_for(bot):
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="24h", track="default")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.release("coredns", DNS_NEXT)
    bot.tick(4 * DAY)

    bot.eks.set_default("coredns", DNS_NEXT, MINORS)
    bot.tick(POLL)

    reply = text_of(bot.card.replies[-1])
    [wait] = [wait for each in bot.view().plans for wait in each.waits]
    assert (wait.code, wait.place) == (Code.SOAK_NOT_BEGUN, "dev")
    assert all(word in reply for word in ("CoreDNS", "prod", explain(wait)))


@pytest.mark.parametrize("why", ["an alarm", "a window", "busy clusters"])
def test_one_teams_waiting_clusters_do_not_hold_up_another_team(bot, why):
    for n in range(60):
        bot.cluster(f"prod-{n}").status = "UPDATING" if why == "busy clusters" else "ACTIVE"
    bot.cluster("dev-z")
    bot.set_alarm("dns", "ALARM")
    waits = {"an alarm": {"alarms": ["dns"]}, "a window": {"window": {"days": ["sun"]}}}
    teams = {"web": team("CWEB", match={"names": "dev-*"}), "platform": team(match={"names": "p*"})}
    environments = {"dev": environment("dev"), "prod": environment("prod", **waits.get(why, {}))}
    bot.start(environments=environments, teams=teams)
    bot.release("coredns", DNS_NEXT)
    bot.eks.fault = lambda _: bot.clock.advance(1)  # Each call takes a second.
    before = bot.eks.count()
    approve(bot)
    calls = bot.eks.count() - before

    approve(bot, bot.cards("CWEB")[-1])

    assert bot.updates == [("dev-z", DNS_NEXT)]
    assert (calls > 0) is (why == "busy clusters")


def test_a_plan_that_cannot_be_advanced_is_named_and_holds_up_no_other(bot, monkeypatch):
    offer(bot)
    bot.release("vpc-cni", CNI[1])
    bot.say("freeze wait")
    broken, _ = (approve(bot, card) for card in bot.cards())
    real = Steps.start

    def start(steps, until):
        assert steps._recorder.plan.addon != "coredns"
        real(steps, until)

    monkeypatch.setattr(Steps, "start", start)
    bot.say("unfreeze")

    assert bot.updates == [("prod-a", CNI[1])]
    [failure] = ask_status(bot.deployment.wiring().ctx).failures
    assert failure.name == bot.view(broken).plans[0].plan.id
    monkeypatch.undo()
    assert bot.deployment.errors
    bot.deployment.errors.clear()
    bot.minutes(3)
    assert ask_status(bot.deployment.wiring().ctx).failures == ()


def test_a_plan_that_waits_only_for_another_plans_slot_says_so(bot):
    offer(bot, "prod-a", "prod-b", bake="24h")
    bot.release("vpc-cni", CNI[1])
    bot.say("upgrade prod-b vpc-cni")
    approve(bot, bot.cards()[0])

    card = approve(bot)

    assert bot.reasons("prod-b") == [Code.MAX_PARALLEL]
    assert "max_parallel" in card.text
