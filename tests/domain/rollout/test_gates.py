import dataclasses
from datetime import time

import pytest
from bot.domain.rollout.applied import Lock
from msgspec.structs import replace

from bot.domain.fleet.controls import Block, Freeze, TeamScope
from bot.domain.fleet.health import AddonState
from bot.domain.fleet.policy import Apply, Window
from bot.domain.rollout.gates import Proceed, Void, Wait, doubted_by_poll, may_start, reads_needed
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.runs import Phase
from bot.domain.rollout.situation import Read, UnreadablePlan
from bot.domain.rollout.updates import AlarmState, SettingsCheck, Update, UpdateStatus
from tests.domain.rollout.samples import (
    ANA,
    DAY,
    HOUR,
    NEW,
    NEWER,
    NOW,
    OLD,
    A,
    B,
    arn,
    change,
    cluster,
    denied,
    halt,
    live,
    plan,
    run,
    short_of_replicas,
    situation,
)
from tests.domain.versions.samples import available

BLOCK = Block("coredns", NEW, "bad", TeamScope(), ANA, NOW)
MORNINGS = Window(("mon", "tue", "wed", "thu", "fri", "sat"), time(8), time(15))
SOAK = {"after": "dev", "soak": DAY}
ILL = change("prod-a", ill_health=denied(OLD))
UPDATE_FAILED = AddonState(OLD, "UPDATE_FAILED", ("ConfigurationConflict",))
PUT_BACK = run(Phase.DONE, NEW, put_back=True)


def freeze(until=None):
    return Freeze("prod", until, "why", TeamScope(), ANA, NOW)


def codes(verdict):
    """A code alone voids, a list waits, and an empty list proceeds."""
    if isinstance(verdict, Void):
        return verdict.reason.code
    return [reason.code for reason in verdict.reasons] if isinstance(verdict, Wait) else []


def soaking(hours):
    return cluster("dev-a", NEW, healthy_since=NOW - hours * HOUR)


def with_first(first, polled, changes=(A, B), **details):
    """prod-a has had its turn. prod-b is the one that asks."""
    policy = {"max_parallel": 5}
    return situation(
        plan(changes, {"prod-a": first}, **details), [cluster("prod-a", polled)], policy
    )


def beside_unreadable(at, team, addon):
    return dataclasses.replace(at, unreadable_plans=[UnreadablePlan("other", team, addon)])


STORED = {
    "nothing": (situation(), []),
    "cancelled": (situation(plan(cancelled_by=ANA)), Code.CANCELLED),
    "expired": (situation(plan(expires_at=NOW - HOUR)), Code.EXPIRED),
    "apply turned off": (situation(policy={"apply": Apply.OFF}), Code.APPLY_CHANGED),
    "more approvals": (situation(policy={"approvals": 2}), Code.APPROVALS_CHANGED),
    "team removed": (situation(plan(team="gone")), Code.TEAM_REMOVED),
    "environment renamed": (situation(plan(environment="live")), Code.ENVIRONMENT_REMOVED),
    "auto turned off": (situation(plan(auto=True, votes=())), Code.AUTO_OFF),
    "another environment before": (
        situation(plan(terms={"after": "test"}), policy=SOAK),
        Code.AFTER_CHANGED,
    ),
    "paused": (situation(plan(paused_by=ANA)), [Code.PAUSED]),
    "blocked and frozen": (
        situation(blocks=(BLOCK,), freezes=(freeze(),)),
        [Code.BLOCKED, Code.FROZEN],
    ),
    "a freeze that is over": (situation(freezes=(freeze(NOW - HOUR),)), []),
    "a rollback in a freeze": (situation(plan(rollback=True), freezes=(freeze(),)), []),
    "a rollback to what is blocked": (
        situation(plan(rollback=True), blocks=(BLOCK,)),
        [Code.BLOCKED],
    ),
    "failed here": (situation(setbacks=(halt("prod-z"),)), [Code.HALTED_BY_FAILURE]),
    "failed here, and shown": (
        situation(plan(terms={"halts": (halt().id,)}), setbacks=(halt("prod-z"),)),
        [],
    ),
    "failed here, and shown to nobody": (
        situation(
            plan(terms={"halts": (halt().id,)}, auto=True, votes=()),
            policy={"auto_patch": True},
            setbacks=(halt("prod-z"),),
        ),
        [Code.HALTED_BY_FAILURE],
    ),
    "failed, and resumed": (situation(plan(waived=(halt().id,)), setbacks=(halt("prod-z"),)), []),
    "failed in an unrelated place": (situation(setbacks=(halt("qa-a", environment="qa"),)), []),
    "failed in an earlier place, since renamed": (
        situation(
            clusters=[soaking(30)], policy=SOAK, setbacks=(halt("dev-a", environment="test"),)
        ),
        [Code.HALTED_BY_FAILURE],
    ),
    "rolled back since": (
        situation(setbacks=(halt("prod-z", rolled_back=True),)),
        Code.ROLLED_BACK,
    ),
    "rolled back, and approved anew": (
        situation(
            plan(terms={"halts": (halt().id,)}), setbacks=(halt("prod-z", rolled_back=True),)
        ),
        [],
    ),
    "soaked": (situation(clusters=[soaking(24)], policy=SOAK), []),
    "soaking": (situation(clusters=[soaking(23)], policy=SOAK), [Code.SOAKING]),
    "a soak that a deploy took away": (situation(plan(terms=SOAK), [soaking(1)]), [Code.SOAKING]),
    "dev has moved past it": (
        situation(plan(terms=SOAK), [cluster("dev-a", NEWER)], SOAK),
        Code.SOAK_IMPOSSIBLE,
    ),
    "dev has moved past it, as was shown": (
        situation(plan(terms=SOAK | {"soaks_here": (NEW,)}), [cluster("dev-a", NEWER)], SOAK),
        [],
    ),
    "dev's rollout goes on": (
        situation(
            clusters=[soaking(30)],
            policy=SOAK,
            others=[plan([change("dev-b")], id="dev", environment="dev")],
        ),
        [Code.EARLIER_ROLLOUT],
    ),
    "another plan's lock": (situation(locks={B.cluster: Lock("x", "dev")}), [Code.CLUSTER_LOCKED]),
    "no slot": (situation(locks={arn("prod-z"): Lock("x", "prod")}), [Code.MAX_PARALLEL]),
    "no slot, taken under the environment's old name": (
        situation(clusters=[cluster("prod-z")], locks={arn("prod-z"): Lock("x", "live")}),
        [Code.MAX_PARALLEL],
    ),
    "no slot, by pull request": (
        situation(
            plan(apply=Apply.PULL_REQUEST),
            policy={"apply": Apply.PULL_REQUEST},
            locks={arn("prod-z"): Lock("x", "prod")},
        ),
        [],
    ),
    "another plan's cluster is in its grace": (
        situation(
            others=[
                plan([change("qa-a")], {"qa-a": run(Phase.BAKING, NEW, grace_since=NOW)}, id="qa")
            ]
        ),
        [Code.UNHEALTHY_ELSEWHERE],
    ),
    "the canary bakes": (with_first(run(Phase.BAKING, NEW), NEW), [Code.CANARY_FIRST]),
    "the canary is healthy": (with_first(run(Phase.DONE, NEW), NEW), []),
    "the canary has failed": (
        with_first(run(Phase.FAILED, OLD), OLD),
        [Code.HALTED_BY_FAILURE, Code.CANARY_FIRST],
    ),
    "the canary was resumed, and is still degraded": (
        with_first(run(Phase.WAITING, attempt=1), denied(NEW)),
        [Code.UNHEALTHY_ELSEWHERE, Code.RETRY_FIRST],
    ),
    "the canary did not stay healthy": (
        with_first(run(Phase.DONE, NEW), denied(NEW)),
        [Code.UNHEALTHY_ELSEWHERE],
    ),
    "the canary's request may yet land": (with_first(run(Phase.WAITING), OLD), [Code.CANARY_FIRST]),
    "the canary was void before it began": (with_first(run(Phase.VOID, sent=()), OLD), []),
    "the canary was put back": (with_first(PUT_BACK, OLD), [Code.PUT_BACK]),
    "the canary was put back, and forward again": (with_first(PUT_BACK, NEW), [Code.PUT_BACK]),
    "the canary was put back, and resumed": (with_first(PUT_BACK, OLD, waived=(A.cluster,)), []),
    "the canary's retry is void": (
        with_first(run(Phase.VOID, UPDATE_FAILED, attempt=1), UPDATE_FAILED),
        [Code.RETRY_VOID],
    ),
    "the canary's reply was lost, and it is void and the worse for it": (
        with_first(run(Phase.VOID, UPDATE_FAILED), UPDATE_FAILED),
        [Code.RETRY_VOID],
    ),
    "the canary's reply was lost, and it is void and as it was": (
        with_first(run(Phase.VOID, OLD), OLD),
        [],
    ),
    "a rollback's retry is void": (with_first(run(Phase.VOID, attempt=1), OLD, rollback=True), []),
    "a rollback's failure is void": (
        with_first(run(Phase.VOID, failed=True), OLD, rollback=True),
        [Code.RETRY_VOID],
    ),
    "a plan of its round is unreadable": (
        beside_unreadable(situation(plan(bundle=("card", "other"))), "team", "vpc-cni"),
        [Code.PLAN_UNREAD],
    ),
    "what may be dev's plan is unreadable": (
        beside_unreadable(situation(clusters=[soaking(30)], policy=SOAK), "team", "coredns"),
        [Code.PLAN_UNREAD],
    ),
    "another team's plan is unreadable": (
        beside_unreadable(situation(clusters=[soaking(30)], policy=SOAK), "web", "coredns"),
        [],
    ),
    "a plan that it does not follow is unreadable": (
        beside_unreadable(situation(), "team", "coredns"),
        [],
    ),
}


@pytest.mark.parametrize(("at", "expected"), STORED.values(), ids=STORED)
def test_what_is_stored_decides_without_a_read(at, expected):
    assert codes(may_start(at, B)) == expected


def test_an_ill_cluster_is_no_canary_for_a_healthy_one():
    third, ill = change("prod-c"), denied(NEW)
    done = {"prod-a": run(Phase.DONE, ill, started_ill=ILL.ill_health)}
    leading = done | {"prod-b": run(Phase.UPDATING)}

    def third_after(runs):
        at = situation(plan([ILL, B, third], runs), [cluster("prod-a", ill)], {"max_parallel": 5})
        return codes(may_start(at, third))

    assert codes(may_start(situation(plan([ILL, B])), ILL)) == [Code.HEALTHY_CANARY_FIRST]
    assert codes(may_start(situation(plan([ILL])), ILL)) == []
    assert codes(may_start(situation(plan([ILL, B], rollback=True)), ILL)) == []
    assert third_after(done) == []
    assert third_after(leading) == [Code.CANARY_FIRST]


LONG, SHORT = (NEW, NEWER), (NEWER,)


@pytest.mark.parametrize(
    ("proven", "under_way", "asking", "ill", "expected"),
    [
        (LONG, LONG, LONG, None, []),
        (LONG, LONG, SHORT, None, []),
        (SHORT, LONG, SHORT, None, []),
        (SHORT, SHORT, LONG, None, []),
        (SHORT, LONG, LONG, None, [Code.CANARY_FIRST]),
        (SHORT, LONG, LONG, denied(OLD), [Code.HEALTHY_CANARY_FIRST]),
        (SHORT, SHORT, LONG, denied(OLD), []),
    ],
)
def test_a_canary_vouches_only_for_the_steps_that_it_took(proven, under_way, asking, ill, expected):
    changes = change("prod-a", proven), change("prod-b", under_way), change("prod-c", asking, ill)
    runs = {"prod-a": run(Phase.DONE, NEWER, sent=proven), "prod-b": run(Phase.UPDATING)}

    at = situation(plan(changes, runs), [cluster("prod-a", NEWER)], {"max_parallel": 5})

    assert codes(may_start(at, changes[-1])) == expected


def alarmed(state):
    alarms = {A.scope: {"dns": state} if state else {}}
    return situation(plan(terms={"alarms": ("dns",)})), live(alarms=alarms)


def retrying(state, **facts):
    return situation(plan(runs={"prod-a": run(Phase.WAITING, attempt=1, **facts)})), live(state)


def on_cluster(**changes):
    return situation(), live(cluster=replace(cluster("prod-a"), **changes))


LIVE = {
    "nothing": (situation(), live(), []),
    "deleted": (situation(), live(cluster=None), Code.CLUSTER_DELETED),
    "no add-on": (*on_cluster(addons=()), Code.ADDON_REMOVED),
    "another minor": (*on_cluster(kubernetes="1.34"), Code.KUBERNETES_CHANGED),
    "another environment": (*on_cluster(tags={"env": "dev"}), Code.LEFT_ENVIRONMENT),
    "a busy cluster": (*on_cluster(status="UPDATING"), [Code.CLUSTER_BUSY]),
    "re-created": (situation(), live(cluster=cluster("prod-a", arn="new")), Code.RECREATED),
    "another role": (situation(), live(cluster=cluster("prod-a", role="r")), Code.ROLE_CHANGED),
    "changed by hand": (situation(), live(NEW), Code.VERSION_CHANGED),
    "back already": (situation(plan(rollback=True)), live(NEW), Code.ALREADY_BACK),
    "withdrawn": (situation(), live(available=available(["1.1.0"])), Code.WITHDRAWN),
    "settings that do not fit": (
        situation(),
        live(settings=SettingsCheck("", (NEW,), ("replicaCount",))),
        Code.CONFIGURATION_MISFITS,
    ),
    "another update": (
        situation(),
        live(cluster_updates=(Update("1", UpdateStatus.RUNNING),)),
        [Code.UPDATE_RUNNING],
    ),
    "never created": (situation(), live(AddonState(OLD, "CREATE_FAILED")), Code.ADDON_STUCK),
    "ill since the approval": (situation(), live(denied(OLD)), [Code.TURNED_ILL]),
    "ill as was shown": (situation(plan([ILL])), live(denied(OLD)), []),
    "ill in another way": (situation(plan([ILL])), live(short_of_replicas(OLD)), [Code.TURNED_ILL]),
    "ill, in a rollback": (situation(plan(rollback=True)), live(denied(OLD)), []),
    "a retry from a failed update": (*retrying(UPDATE_FAILED), []),
    "a retry that has landed and not healed": (*retrying(denied(NEW)), [Code.NOT_HEALED]),
    "a retry that has healed": (*retrying(NEW), []),
    "a retry that was taken off since": (*retrying(OLD, had_landed=True), Code.VERSION_CHANGED),
    "no record of the way back": (situation(), live(unreadable="item"), [Code.WAY_BACK_UNREAD]),
    "a quiet alarm": (*alarmed(AlarmState.OK), []),
    "a firing alarm": (*alarmed(AlarmState.FIRING), [Code.ALARM_FIRING]),
    "an alarm with no data": (*alarmed(AlarmState.NO_DATA), [Code.ALARM_NO_DATA]),
    "a missing alarm": (*alarmed(None), [Code.ALARM_MISSING]),
}


@pytest.mark.parametrize(("at", "found", "expected"), LIVE.values(), ids=LIVE)
def test_what_is_read_live_voids_or_holds_a_step(at, found, expected):
    assert codes(may_start(at, at.plan.changes[0], found)) == expected


@pytest.mark.parametrize(
    ("canary", "expected"),
    [
        (AddonState(NEW), []),
        (denied(NEW), [Code.UNHEALTHY_ELSEWHERE]),
        (denied(NEWER), []),
        (AddonState(OLD), [Code.PUT_BACK]),
        (AddonState(NEW, "UPDATING"), [Code.ADDON_BUSY]),
    ],
    ids=["healthy", "ill", "ill on a later version", "put back", "being changed"],
)
def test_a_canary_that_was_polled_as_healthy_is_judged_by_a_live_read(canary, expected):
    at = with_first(run(Phase.DONE, NEW), NEW)

    assert at.canaries.vouching(B) == [A]
    assert (
        codes(may_start(at, B, live(cluster=cluster("prod-b"), canaries={A: canary}))) == expected
    )


def test_the_canary_is_the_cluster_that_finished_first_whatever_its_name():
    ends = {"prod-a": NOW - HOUR, "prod-b": NOW - 2 * HOUR}
    runs = {name: run(Phase.DONE, NEW, ended_at=end) for name, end in ends.items()}
    third = change("prod-c")

    at = situation(plan([A, B, third], runs), [cluster(name, NEW) for name in ends])

    assert at.canaries.vouching(third) == [B]


def test_a_soak_that_ends_after_the_window_has_shut_starts_on_monday():
    # The soak ends on Saturday at 16:00, and the window is open now, on Friday.
    policy = {"after": "dev", "soak": 29 * HOUR, "window": MORNINGS}

    verdict = may_start(situation(clusters=[soaking(1)], policy=policy), A)

    assert codes(verdict) == [Code.SOAKING, Code.WINDOW_CLOSED]
    assert verdict.not_before == NOW + 3 * DAY - 4 * HOUR


@pytest.mark.parametrize(
    ("until", "not_before"),
    [(NOW + HOUR, NOW + HOUR), (NOW + 4 * HOUR, NOW + 20 * HOUR), (None,) * 2],
)
def test_the_earliest_start_follows_a_freeze_that_has_an_end(until, not_before):
    at = situation(policy={"window": MORNINGS}, freezes=(freeze(until),))

    assert may_start(at, A).not_before == not_before


def test_a_rollback_ignores_the_window_and_reads_no_alarm():
    at = situation(plan(rollback=True), policy={"window": Window(("mon",))})

    assert may_start(at, A) == Proceed()
    assert set(Read) - set(reads_needed(at)) == {Read.ALARMS, Read.WAY_BACK, Read.CANARY}


@pytest.mark.parametrize(
    ("at", "doubted"),
    [
        (situation(), False),
        (with_first(run(Phase.FAILED, denied(NEW)), denied(NEW)), False),
        (with_first(run(Phase.FAILED, denied(NEW)), NEWER), True),
        (situation(clusters=[cluster("prod-a", NEWER)]), True),
        (situation(plan(runs={"prod-a": run(Phase.WAITING)}), [cluster("prod-a", NEW)]), True),
        (situation(clusters=[cluster("prod-a", NEWER)], locks={A.cluster: Lock("x", "p")}), False),
    ],
)
def test_only_a_poll_that_contradicts_the_plan_earns_a_live_read(at, doubted):
    assert doubted_by_poll(at, A, None) is doubted
