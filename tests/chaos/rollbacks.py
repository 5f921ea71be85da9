"""Rule 7: a rollback waits for no upgrade, and `on_failure: rollback` takes one cluster back."""

from collections import Counter
from itertools import pairwise

from bot.domain.rollout.progress import Button
from bot.domain.rollout.runs import IN_FLIGHT, Phase


def check(evidence):
    yield from _kept_waiting(evidence)
    undone = Counter()
    for id, offer in evidence.offers.items():
        if offer.rollback and offer.auto:
            if plan := _undoes(evidence, offer):
                undone[plan] += 1
            else:
                yield f"on_failure: no approval covers the rollback {id}"
    yield from (
        f"on_failure: {plan} was taken back {n} times" for plan, n in undone.items() if n > 1
    )
    for id in evidence.offers.keys() - undone.keys():
        if cluster := _is_owed(evidence, id):
            yield f"on_failure: {cluster} failed in {id}, and was not taken back"


def _failures(evidence, id):
    states = (each for cluster in evidence.offers[id].routes for each in evidence.runs[id, cluster])
    return sorted(
        ((at, run) for at, run in states if run.phase is Phase.FAILED), key=lambda x: x[0]
    )


def _is_covered(evidence, id, at):
    offer = evidence.offers[id]
    both = all(evidence.rules(offer, then).rolls_back for then in (offer.at, at))
    by_api = not any(each.by_pull_request for each in evidence.intents if each.plan == id)
    return both and by_api and not offer.rollback


def _undoes(evidence, rollback):
    """The plan whose card showed this way back, and whose step had failed on this one cluster."""
    for id, offer in reversed(evidence.offers.items()):
        for at, run in _failures(evidence, id) if offer.addon == rollback.addon else ():
            cluster = run.change.name
            if at <= rollback.at and list(rollback.routes) == [cluster]:
                cancels = evidence.did(Button.CANCEL, id)
                cancelled = any(act.confirmed and act.ended < at for act in cancels)
                goes_back = rollback.routes[cluster][-1] == offer.routes[cluster][0]
                if goes_back and _is_covered(evidence, id, at) and not cancelled:
                    return id
    return None


def _is_owed(evidence, id):
    """The cluster of a plan's first failure, if nothing at all stood in the way back."""
    for at, run in _failures(evidence, id)[:1]:
        offer, cluster = evidence.offers[id], run.change.name
        route, looks = offer.routes[cluster], evidence.seen(cluster, offer.addon, at)
        barred = any(
            (offer.addon, version) in evidence.withdrawn
            or evidence.did("block", f"{offer.addon} {version}")
            or version not in evidence.offered_now(cluster, offer.addon)
            for version in route[: route.index(run.version)]
        )
        has_moved = looks[-1].version == run.version != route[0]
        goes_on = not evidence.plan_at(id, at).ending
        if _is_covered(evidence, id, at) and has_moved and goes_on and not barred:
            return cluster
    return None


def _kept_waiting(evidence):
    """The first of two ticks may go on ending the bake of what is to be undone."""
    for id, offer in evidence.offers.items():
        for first, second in pairwise(evidence.ticks) if offer.rollback else ():
            idle = _could_start(evidence, id, first) & _could_start(evidence, id, second)
            if idle and not _slots_taken(evidence, offer, first.began, second.ended):
                yield f"rollback: {id} was approved, and did not start on {sorted(idle)}"


def _could_start(evidence, id, tick):
    offer, plan = evidence.offers[id], evidence.plan_at(id, tick.began)
    if not plan or not plan.goes_on or not evidence.plan_at(id, tick.ended).goes_on:
        return set()
    if plan.apply != "api":
        return set()
    sending = {
        cluster
        for plan, cluster in list(evidence.runs)
        for at in (tick.began, tick.ended)
        if (run := evidence.run_at(plan, cluster, at)) and run.phase is Phase.SENDING
    }
    return {
        cluster
        for cluster, route in offer.routes.items()
        if cluster in tick.idle - sending
        and (not (run := evidence.run_at(id, cluster, tick.ended)) or run.phase is Phase.WAITING)
        and not any(evidence.did("block", f"{offer.addon} {version}") for version in route[1:])
    }


def _slots_taken(evidence, offer, since, until):
    """By rollbacks alone."""
    taken = {
        (plan, cluster)
        for (plan, cluster), states in list(evidence.runs.items())
        if states and evidence.offers[plan].rollback
        if evidence.environments[cluster] == offer.environment
        for run in (
            evidence.run_at(plan, cluster, since),
            *(r for at, r in states if since < at < until),
        )
        if run and run.phase in IN_FLIGHT
    }
    on_its_clusters = any(cluster in offer.routes for _, cluster in taken)
    return on_its_clusters or len(taken) >= evidence.rules(offer, since).max_parallel
