"""An upgrade goes wrong, and people resume, cancel and roll back."""

from datetime import timedelta

import pytest

from bot.app.advance.steps import Steps
from bot.app.answer.status import ask_status
from bot.app.explain import explain, refusal
from bot.domain.news.cards import Fate
from bot.domain.rollout.progress import Button, PlanState
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.wording import moment
from tests.support.bot import (
    ANA,
    BEN,
    CNI,
    DAY,
    DNS,
    DNS_LATER,
    DNS_NEXT,
    EVE,
    HOUR,
    MINORS,
    POLL,
    buttons,
    environment,
    team,
    text_of,
)
from tests.support.rollouts import THREE, approve, degrade, fail_first, heal, in_status, offer


def test_resume_spreads_nothing_until_the_canary_is_healthy(bot):
    addon, card = fail_first(bot, *THREE)

    bot.press(card, "Resume")
    bot.tick(HOUR)

    assert bot.updates == [("prod-a", DNS_NEXT)]
    assert bot.states() == {"prod-a": "unhealthy", "prod-b": "waiting", "prod-c": "waiting"}
    assert in_status(bot) == bot.states()
    assert card.text.startswith("🔴")

    heal(addon)
    bot.minutes(3)
    assert len(bot.updates) == 1
    bot.minutes(30)
    assert set(bot.states().values()) == {"healthy"}


def test_resume_does_not_lift_the_halt_for_another_team(bot):
    addon = bot.cluster("prod-a").addons["coredns"]
    bot.cluster("prod-z", tags={"team": "web"})
    teams = {"web": team("CWEB", match={"names": "*-z"}), "platform": team(match={"names": "*-a"})}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    approve(bot)
    web = approve(bot, bot.cards("CWEB")[-1])
    bot.minutes(3)
    degrade(addon)
    bot.minutes(3)

    bot.press(bot.card, "Resume")
    bot.minutes(9)

    assert Code.HALTED_BY_FAILURE in bot.reasons("prod-z", web)
    assert bot.updates == [("prod-a", DNS_NEXT)]


@pytest.mark.emulator
def test_a_rollback_ends_the_plan_that_it_undoes_and_going_on_needs_a_new_approval(bot):
    _, card = fail_first(bot, *THREE, voters=(ANA, BEN))
    resume = buttons(card)["Resume"]
    bot.press(card, "Roll back")
    approve(bot, voters=(ANA, BEN))
    bot.minutes(9)
    bot.tick(DAY)

    undone = Reason(Code.ROLLED_BACK, DNS_NEXT, ("prod-a",), "prod")
    assert refusal(undone) in bot.press(card, resume)
    bot.minutes(9)

    assert bot.updates == [("prod-a", DNS_NEXT), ("prod-a", DNS)]
    assert bot.states(card) == {"prod-a": "rolled_back", "prod-b": "stopped", "prod-c": "stopped"}
    assert in_status(bot) == {}
    assert not card.text.startswith("🔴")
    [again] = [plan for plan in bot.view(card).plans if plan.state is PlanState.OFFERED]
    assert [caution.code for caution in again.cautions] == [Code.FAILED_BEFORE, Code.ROLLED_BACK]
    assert again.plan.votes == ()


def test_roll_back_pauses_at_the_press_and_covers_all_that_changed(bot):
    offer(bot, *THREE)
    card = approve(bot)
    bot.minutes(9)
    assert bot.states() == {"prod-a": "healthy", "prod-b": "updating", "prod-c": "waiting"}

    bot.press(card, "Roll back")
    assert "Approve rollback of prod (2)" in buttons(bot.card)
    bot.minutes(12)
    assert bot.reasons("prod-c", card) == [Code.PAUSED]
    approve(bot)
    bot.minutes(18)

    assert [cluster.addons["coredns"].version for cluster in bot.eks.clusters] == [DNS] * 3
    assert [event.by.id for event in bot.audit("pause")] == [ANA]


def test_a_rollback_approved_while_the_update_runs_follows_it(bot):
    offer(bot, "prod-a", "prod-b")
    card = approve(bot)

    bot.press(card, "Roll back")
    approve(bot)
    bot.minutes(15)

    assert bot.updates == [("prod-a", DNS_NEXT), ("prod-a", DNS)]


def test_resume_calls_off_a_rollback_that_was_only_asked_for(bot):
    offer(bot, "prod-a", "prod-b")
    card = approve(bot)
    bot.minutes(3)
    bot.press(card, "Roll back")
    rollback = buttons(bot.card)["Approve rollback of prod (1)"]

    bot.press(card, "Resume")

    assert refusal(Reason(Code.PLAN_RETIRED)) in bot.press(bot.card, rollback)
    bot.minutes(18)
    assert bot.states(card) == {"prod-a": "healthy", "prod-b": "healthy"}


def test_a_finished_upgrade_that_is_rolled_back_says_so_and_by_whom(bot):
    offer(bot)
    card = approve(bot)
    bot.minutes(9)
    bot.tick(10 * DAY)

    bot.press(card, "Roll back")
    approve(bot, voters=(BEN,))
    bot.minutes(9)

    [cluster] = bot.view(card).clusters
    assert (bot.states(card), cluster.rolled_back_by[0].id) == ({"prod-a": "rolled_back"}, BEN)
    assert card.text.startswith("↩️")
    assert list(buttons(card)) == ["Details"]


def test_a_card_says_when_it_stopped_following_its_clusters(bot):
    offer(bot)
    card = approve(bot)
    bot.minutes(9)

    bot.tick(46 * DAY)

    assert moment(bot.view(card).card.closed_at) in text_of(card)
    assert list(buttons(card)) == ["Details"]


def test_a_cancelled_failure_is_red_until_it_is_seen_healthy(bot):
    addon, card = fail_first(bot)

    bot.press(card, "Cancel")
    bot.tick(POLL)
    assert bot.states() == in_status(bot) == {"prod-a": "unhealthy"}
    assert "✅" not in text_of(card)
    assert "DEGRADED" in bot.audit("stopped")[0].detail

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


def test_a_cancel_between_steps_counts_audits_and_can_be_rolled_back(bot):
    offer(bot)
    bot.release("vpc-cni", *CNI[1:])
    card = approve(bot)

    bot.press(card, "Cancel")
    bot.minutes(9)

    assert [cluster.changed for cluster in bot.view(card).clusters] == [True]
    assert CNI[1] in bot.audit("stopped")[0].detail
    bot.press(card, "Roll back")
    assert [plan.plan.targets for plan in bot.view().plans] == [[CNI[0]]]


def test_an_update_that_lands_after_a_cancel_counts_audits_and_can_be_rolled_back(bot):
    addon = offer(bot)
    bot.eks.fail("UpdateAddon", "500", times=5)
    card = approve(bot)
    bot.press(card, "Cancel")
    bot.minutes(6)
    assert (bot.states(), "Roll back" in buttons(card)) == ({"prod-a": "stopped"}, False)

    addon.version = DNS_NEXT
    bot.tick(POLL)

    assert [cluster.changed for cluster in bot.view().clusters] == [True]
    assert "Roll back" in buttons(card)
    assert (len(bot.audit("landed")), bot.audit("outside-change")) == (1, [])


def test_an_update_with_lost_replies_and_a_lagging_list_is_adopted_and_halts(bot):
    addon = offer(bot, "prod-a", "prod-b", grace="0")
    addon.outcomes = ["succeed-then-degrade"]
    bot.eks.fail("UpdateAddon", "lose-reply", times=5)
    bot.eks.history.list_lag = timedelta(hours=1)

    approve(bot)
    bot.minutes(9, each=1)

    assert bot.states() == {"prod-a": "failed", "prod-b": "waiting"}
    assert bot.updates == [("prod-a", DNS_NEXT)]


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


def test_the_way_off_a_blocked_version_is_to_the_one_that_ran_before(bot):
    offer(bot)
    bot.release("coredns", DNS_LATER)
    approve(bot)
    bot.minutes(9)

    bot.say(f"block coredns {DNS_LATER} bad")
    [offered] = bot.view().plans
    bot.say("rollback prod coredns")

    assert (offered.plan.rollback, offered.plan.targets) == (True, [DNS])
    approvable = [p for card in bot.cards() for p in bot.view(card).plans if not p.plan.runs]
    assert [each.plan.targets for each in approvable] == [[DNS]]
    assert DNS_NEXT not in bot.say("addons prod")


def test_a_withdrawal_names_who_runs_the_version_and_offers_the_way_back(bot):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    bot.start(environments={name: environment(name) for name in ("dev", "prod")})
    bot.release("coredns", DNS_LATER)
    card = bot.card
    bot.press(card, "Approve dev")
    bot.minutes(9)

    bot.eks.withdraw("coredns", DNS_LATER)
    bot.tick(POLL)

    assert all(word in card.text for word in (DNS_LATER, Fate.WITHDRAWN, "dev-a"))
    assert "Approve rollback of dev (1)" in buttons(bot.card)
    assert bot.view().plans[0].plan.targets == [DNS]


def test_a_card_for_another_version_than_the_advised_one_has_the_same_notes(bot):
    degrade(offer(bot))
    bot.release("coredns", DNS_LATER)
    advised = bot.view().entries[0].notes

    bot.say(f"upgrade prod coredns {DNS_NEXT}")

    assert bot.view().entries[0].notes == advised != ()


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
        assert steps._rollout.plan.addon != "coredns"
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


def test_a_cluster_whose_rollback_was_cancelled_is_no_longer_to_be_rolled_back(bot):
    offer(bot, "prod-a", "prod-b")
    card = approve(bot)
    bot.minutes(21)
    bot.press(card, "Roll back")
    rollback = approve(bot)
    assert set(bot.states(card).values()) == {"rolling_back"}

    bot.press(rollback, "Cancel")
    bot.minutes(9)

    assert bot.states(card) == {"prod-a": "rolled_back", "prod-b": "healthy"}


def test_a_version_that_is_put_back_by_hand_after_its_rollback_is_not_to_be_rolled_back(bot):
    addon = offer(bot)
    card = approve(bot)
    bot.minutes(9)
    bot.press(card, "Roll back")
    approve(bot)
    bot.minutes(9)

    addon.version = DNS_NEXT
    bot.tick(POLL)

    assert bot.states(card) == {"prod-a": "healthy"}


def test_an_update_that_fails_on_the_old_version_is_not_called_rolled_back(bot):
    offer(bot).outcomes = ["fail"]
    card = approve(bot)

    bot.press(card, "Roll back")
    approve(bot)
    bot.minutes(9)

    assert bot.states(card) == {"prod-a": "unhealthy"}


def test_a_rollback_that_was_given_up_between_steps_can_be_asked_for_again(bot):
    offer(bot)
    bot.release("vpc-cni", *CNI[1:])
    card = approve(bot)
    bot.minutes(30)
    bot.press(card, "Roll back")
    rollback = approve(bot)
    bot.press(rollback, "Cancel")
    bot.minutes(9)
    bot.tick(POLL)
    bot.press(rollback, "Skip")

    bot.say("rollback prod vpc-cni")

    assert bot.paths() == {"prod-a": (CNI[2], CNI[1], CNI[0])}


def test_a_plan_that_waits_only_for_another_plans_slot_says_so(bot):
    offer(bot, "prod-a", "prod-b", bake="24h")
    bot.release("vpc-cni", CNI[1])
    bot.say("upgrade prod-b vpc-cni")
    approve(bot, bot.cards()[0])

    card = approve(bot)

    assert bot.reasons("prod-b") == [Code.MAX_PARALLEL]
    assert "max_parallel" in card.text


def test_a_cluster_that_an_alarm_failed_is_not_green_after_a_cancel(bot):
    bot.set_alarm("dns", "OK")
    offer(bot, bake="1h", alarms=["dns"])
    card = approve(bot)
    bot.minutes(6)
    bot.set_alarm("dns", "ALARM")
    bot.minutes(3)

    bot.press(card, "Cancel")
    bot.tick(POLL)

    assert bot.states(card) == {"prod-a": "unseen"}
    assert "Roll back" in buttons(card)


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
    told = [reason.code for reason in (*offered.waits, *offered.cautions)]
    halted = fails == "dev"
    assert told[0] == (Code.HALTED_BY_FAILURE if halted else Code.FAILED_BEFORE)
    assert (other in card.text) == halted  # The headline names where it is halted.
