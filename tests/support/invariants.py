"""What must hold of every rollout, judged from `Observations` and never by the core's own rules.

Each check yields what is wrong, beginning with the name of the invariant.
"""

from datetime import timedelta
from itertools import groupby, pairwise

from bot.domain.rollout.progress import Button
from bot.domain.rollout.runs import Phase
from tests.support.observations import green_on

_VOTES_LAST = timedelta(hours=72)
_FRESH = timedelta(minutes=45)
_CLOCK_SKEW = timedelta(seconds=1)  # eksbot reads its clock just before or after EKS does.


def check_send(world, send):
    offer = world.offers.get(send.plan)
    if not offer or offer.at > send.at or offer.addon != send.addon:
        yield "shown: its plan was never shown"
    elif not _is_on_route(world, send, offer.routes.get(send.cluster, ())):
        yield "shown: this step was not shown"
    else:
        forwards = (_window, _pause, _no_return, _health, _soak, _no_spreading)
        forwards += () if send.by_pull_request else (_canary, _not_put_back)
        for check in (_quorum, _not_cancelled, *(() if offer.rollback else forwards)):
            yield from check(world, send, offer)


def check_green(world, view, began, drawn):
    """`began` is when the function that drew the card started."""
    addon = view.card.addon
    for cluster, version, plan in green_on(view):
        looks = world.may_believe(cluster, addon, plan, began, drawn)
        fresh = (look for look in looks if look.at > began - _FRESH - _CLOCK_SKEW)
        if not any(look.healthy and version in (look.version, None) for look in fresh):
            yield f"green: {cluster} is green, but was not last seen healthy on {version}"
    for shown in view.plans:
        for each in (each for each in shown.clusters if each.run.phase is Phase.DONE):
            offer, cluster = world.offers[shown.plan.id], each.change.name
            was_well = cluster not in offer.ill and not offer.rollback
            if was_well and not _baked(world, offer, cluster, drawn):
                yield f"green: {cluster} is done, but was not seen healthy through a bake"


def ways_back(world, installed):
    """Each upgrade that is still installed, and the version that its rollback should go to."""
    last = {(send.cluster, send.addon): send for send in world.sends}
    for key, send in last.items():
        offer = world.offers[send.plan]
        moved = any(at > send.at and what == "version" for at, what in world.meddling[key])
        if installed(*key) == send.version and not offer.rollback and not moved:
            yield send, offer.routes[send.cluster][0]


def _is_on_route(world, send, route):
    """Only another update clears UPDATE_FAILED, so Resume may ask for what is installed."""
    again = send.before == send.version and _was_resumed(world, send)
    return send.version in route[1:] if again else (send.before, send.version) in pairwise(route)


def _quorum(world, send, offer):
    if offer.auto and world.rules(offer, offer.at).auto:
        return
    if not _has_quorum(world, send.plan, _votes(world, send.plan, send.decided)):
        yield "quorum: too few approvers"


def _votes(world, plan, until):
    return [act for act in world.did(Button.APPROVE, plan) if act.began < until]


def _has_quorum(world, plan, votes):
    """Whether at one vote enough different people had voted, who could approve then and now."""
    offer = world.offers[plan]
    votes = [vote for vote in votes if vote.user in world.rules(offer, vote.began).approvers]
    for last in votes:
        standing = {v.user for v in votes if timedelta() <= last.began - v.began <= _VOTES_LAST}
        fit = standing.intersection(world.rules(offer, last.began).approvers)
        if len(fit) >= world.rules(offer, offer.at).approvals:
            return True
    return False


def _not_cancelled(world, send, offer):
    if _confirmed(world.did(Button.CANCEL, send.plan), send.decided):
        yield "cancel: it was cancelled"


def _confirmed(acts, until):
    return [act for act in acts if act.confirmed and act.ended < until]


def _window(world, send, offer):
    hours = world.rules(offer, send.began).hours
    if send.began.hour not in hours and send.decided.hour not in hours:
        yield "window: it was closed"


def _pause(world, send, offer):
    resumes = [act for act in world.did(Button.RESUME, send.plan) if act.began < send.decided]
    for press in _confirmed(world.did(Button.ROLL_BACK, send.plan), send.decided):
        if all(resume.ended and resume.ended < press.began for resume in resumes):
            yield "pause: Roll back had been pressed, and Resume had not"


def _no_return(world, send, offer):
    """After a rollback here or in the environment before, earlier votes count for nothing."""
    places = (offer.environment, world.rules(offer, offer.at).after)
    for plan, rollback in world.offers.items():
        if not rollback.rollback or rollback.addon != send.addon:
            continue
        left = [c for c, route in rollback.routes.items() if route[0] == send.version]
        votes = _confirmed(world.did(Button.APPROVE, plan), send.decided)
        if rollback.environment not in places or not left or not _has_quorum(world, plan, votes):
            continue
        since = min(
            v.began for i, v in enumerate(votes) if _has_quorum(world, plan, votes[: i + 1])
        )
        later = [v for v in _votes(world, send.plan, send.decided) if v.began > since]
        # Once people have approved the version again for those clusters, it is like any other.
        again = {
            other.cluster
            for other in world.sends
            if since < other.decided < send.decided
            and (other.addon, other.version) == (send.addon, send.version)
        }
        if not _has_quorum(world, send.plan, later) and not again.issuperset(left):
            yield "no return: the version was rolled back, and not approved since"


def _health(world, send, offer):
    if send.cluster in offer.ill or _was_resumed(world, send):
        return
    looks = world.seen(send.cluster, send.addon, send.at)
    if not any(look.healthy and look.at > send.began for look in looks):
        yield "health: it started from ill health that was not shown"


def _was_resumed(world, send):
    return any(act.began < send.decided for act in world.did(Button.RESUME, send.plan))


def _soak(world, send, offer):
    rules, route = world.rules(offer, offer.at), offer.routes[send.cluster]
    here = offer.environment
    if not rules.after or send.cluster in _begun(world, send):
        return
    if _soaked(world, send, rules, rules.after, route[-1]):
        return
    if route[-1] not in offer.soaks_here:
        yield f"soak: {route[-1]} had not soaked in {rules.after}"
    elif _pioneers(world, send, offer) and not _soaked(world, send, rules, here, route[-1]):
        yield f"soak: {route[-1]} had not soaked on this environment's first cluster"


def _soaked(world, send, rules, environment, version):
    def goes_on(look):
        excused = rules.grace and look.issues == ("InsufficientNumberOfReplicas",)
        return look.version == version and (not look.ill or bool(excused))

    for cluster in (c for c, place in world.environments.items() if place == environment):
        polls = [x for x in world.seen(cluster, send.addon, send.decided) if x.by == "poller"]
        if _longest([x for x in polls if x.kept_at or goes_on(x)], goes_on) >= rules.soak:
            return True
    return False


def _canary(world, send, offer):
    """A cluster goes first and alone, or follows one that was healthy, took it and stayed so."""
    target, begun = offer.routes[send.cluster][-1], _begun(world, send)
    if send.cluster in begun or not (pioneers := _pioneers(world, send, offer)):
        return
    peers = (c for c in begun if offer.routes[c][-1] == target and c not in offer.ill)
    if not any(_baked(world, offer, cluster, send.decided) for cluster in peers):
        yield f"canary: {pioneers[0]} had not been seen healthy on {target} through its bake"


def _no_spreading(world, send, offer):
    begun = _begun(world, send)
    for cluster in begun.keys() - offer.ill if send.cluster not in begun else ():
        harmful = set(offer.routes[cluster][1:]) & set(offer.routes[send.cluster][1:])
        harmful &= {s.version for s in world.sends if (s.plan, s.cluster) == (send.plan, cluster)}
        looks = world.may_believe(cluster, send.addon, send.plan, send.began, send.decided)
        if all(look.ill and look.version in harmful for look in looks):
            yield f"spreading: {cluster} was known to be unhealthy on {looks[-1].version}"


def _not_put_back(world, send, offer):
    """Once eksbot has stored that a person took the plan's version off, only Resume goes on."""
    resumes = [act for act in world.did(Button.RESUME, send.plan) if act.began < send.decided]
    last = {s.cluster: s for s in world.sends if s.plan == send.plan and s.at < send.at}
    for cluster, sent in last.items():
        route, key = offer.routes[cluster], (cluster, send.addon)
        changes = [(at, what) for at, what in world.meddling[key] if sent.at < at < send.began]
        others = (s for s in world.sends if s.plan != send.plan and s.cluster == cluster)
        # After any other change the approval may be void for it, and nothing is followed further.
        if [what for _, what in changes] != ["version"] or any(s.at > sent.at for s in others):
            continue
        if any((send.addon, version) in world.withdrawn for version in route):
            continue
        [(changed, _)] = changes
        if any(not act.ended or act.ended > changed for act in resumes):
            continue
        earlier = [look for look in world.seen(*key, changed) if look.at > sent.at]
        took_it = any(x.kept_at and x.plan == send.plan for x in earlier)
        since = [look for look in world.seen(*key, send.began) if look.at > changed]
        known = any(x.by == "poller" and x.kept_at and x.kept_at < send.began for x in since)
        is_back = all(look.version in route[: route.index(sent.version)] for look in since)
        if took_it and known and is_back:
            yield f"put back: {cluster} was known to be back on {since[-1].version}"


def _begun(world, send):
    """When each cluster first had an update from this plan, before this one."""
    earlier = [other for other in world.sends if other.plan == send.plan and other.at < send.at]
    return {other.cluster: other.at for other in reversed(earlier)}


def _pioneers(world, send, offer):
    """The healthy clusters that set out for the same target, and that nothing else has moved."""

    def is_undisturbed(cluster, since):
        others = (s.at for s in world.sends if s.plan != send.plan and s.cluster == cluster)
        changes = (*others, *(at for at, _ in world.meddling[cluster, send.addon]))
        listed = not any((send.addon, v) in world.withdrawn for v in offer.routes[cluster][1:-1])
        return listed and not any(since < at < send.at for at in changes)

    target = offer.routes[send.cluster][-1]
    return [
        cluster
        for cluster, since in _begun(world, send).items()
        if offer.routes[cluster][-1] == target
        and cluster not in offer.ill
        and is_undisturbed(cluster, since)
    ]


def _baked(world, offer, cluster, until):
    def is_good(look):
        return look.healthy and look.version == offer.routes[cluster][-1]

    looks = [x for x in world.seen(cluster, offer.addon, until) if x.by == "upgrader"]
    looks = [x for x in looks if x.at > offer.at and (x.kept_at or is_good(x))]
    return _longest(looks, is_good) >= world.rules(offer, offer.at).bake


def _longest(looks, goes_on):
    """The longest time between two healthy looks in an unbroken spell."""
    spells = ([x.at for x in xs if x.healthy] for good, xs in groupby(looks, goes_on) if good)
    return max((s[-1] - s[0] + _CLOCK_SKEW for s in spells if s), default=-timedelta.resolution)
