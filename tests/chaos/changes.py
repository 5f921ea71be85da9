"""Promise 1: nothing is changed that was not approved, and what is applied is what was shown."""

from datetime import timedelta
from itertools import combinations

from tests.chaos.trouble import shown_by_polls
from tests.support.bot import ADMIN
from tests.support.invariants import check_step

_SLOW = timedelta(minutes=30)
AWAITED_FOR = timedelta(seconds=150)  # How long a request that got no answer is waited for.


def check(stage):
    evidence = stage.evidence
    if unstored := [send for send in evidence.sends if not send.decided]:
        yield from (against(send, "no intent was stored") for send in unstored)
        return
    troubles = [*evidence.incidents, *shown_by_polls(evidence)]
    sent = {(send.plan, send.cluster, send.decided) for send in evidence.sends}
    unsent = [s for s in evidence.intents if (s.plan, s.cluster, s.decided) not in sent]
    for send in (*evidence.sends, *unsent):
        for why in (*check_step(evidence, send, troubles), *_unapproved(evidence, send)):
            yield against(send, why)
    for write in evidence.writes:
        for why in (
            *_unfaithful(write),
            *misdirected(evidence, write.send, write.cluster),
            *_crowded(evidence, write),
        ):
            yield against(write.send, why)
    for earlier, later in combinations((w for w in evidence.writes if not _is_stray(w)), 2):
        first, second = earlier.update, later.update
        # A rollback does not wait for another add-on's step, whichever reaches EKS first.
        has_rollback = any(evidence.offers[w.send.plan].rollback for w in (earlier, later))
        overlap = first.cluster is second.cluster and second.started_at < first.ends_at
        if overlap and not (has_rollback and first.addon != second.addon):
            yield f"promise 1: two updates at once on {first.cluster.name}"


def against(send, why):
    what = f"{send.addon} {send.before} → {send.version} on {send.cluster} ({send.plan})"
    return f"promise 1: {what}: {why}"


def _is_stray(write):
    """It reached EKS so late that eksbot may have given up its lock. No request can be recalled."""
    return write.update.started_at - write.send.decided > AWAITED_FOR


def _unapproved(evidence, send):
    if not (offer := evidence.offers.get(send.plan)):
        return
    for at, what in evidence.meddling[send.cluster, send.addon]:
        if what in ("role", "configuration") and offer.at < at < send.at and not offer.rollback:
            yield f"its {what} changed after the plan was shown"
    step = (send.plan, send.cluster, send.version)
    earlier = [
        s for s in evidence.sends if (s.plan, s.cluster, s.version) == step and s.at < send.at
    ]
    if earlier and send in evidence.sends and not send.by_pull_request:
        yield "the step was applied twice"
    if _held(evidence, "block", f"{send.addon} {send.version}", offer, send.decided):
        yield "the version was blocked"
    if not offer.rollback and _held(evidence, "freeze", offer.environment, offer, send.decided):
        yield "the environment was frozen"


def _unfaithful(write):
    body = write.update.body
    if body.get("serviceAccountRoleArn") != write.cluster.addons[write.send.addon].role:
        yield "it did not keep the role"
    if body.get("resolveConflicts") != "PRESERVE" or "configurationValues" in body:
        yield "it did not keep the configuration"


def misdirected(evidence, send, cluster):
    offer = evidence.offers.get(send.plan)
    if not offer or not (shown := offer.shown_for.get(send.cluster)):
        return
    if not cluster or cluster.addons[send.addon].arn != shown[0]:
        yield "the cluster is not the one that was shown"
    elif cluster.kubernetes != shown[1] and not offer.rollback:
        yield f"it was shown for Kubernetes {shown[1]}, and sent to {cluster.kubernetes}"
    elif cluster.status != "ACTIVE":
        yield "the control plane was being upgraded"


def _crowded(evidence, write):
    """Counts the updates that EKS was running. A bake holds a slot too, but cannot be seen."""
    send, environment = write.send, evidence.environments[write.send.cluster]

    def holds_a_slot(other):
        ended = evidence.deleted(other.send.cluster, other.send.at, send.at)
        let_go = (
            send.at - other.send.at > _SLOW and evidence.plan_at(other.send.plan, send.at).ending
        )
        running = other.update.started_at < send.at < other.update.ends_at
        there = evidence.environments[other.send.cluster] == environment
        alike = evidence.offers[other.send.plan].rollback == offer.rollback
        return running and there and alike and not (ended or let_go or _is_stray(other))

    if offer := evidence.offers.get(send.plan):
        most = evidence.rules(offer, send.at).max_parallel
        if sum(map(holds_a_slot, evidence.writes)) >= most:
            yield f"max_parallel: {most} were running already"


def _held(evidence, verb, subject, offer, at):
    """Whether a brake had been confirmed by then, and nobody can have lifted it."""
    lifts = [act for act in evidence.did(f"un{verb}", subject) if act.began < at]
    return any(
        act.confirmed and act.ended < at and all(lift.ended < act.began for lift in lifts)
        for act in evidence.did(verb, subject)
        if act.user == ADMIN or evidence.teams_of(act) == [offer.team]
    )
