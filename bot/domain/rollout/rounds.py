"""A round: ordinary plans for several add-ons, approved together and applied one after another."""

from bot.domain.rollout.plans import Status
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Change
from bot.domain.rollout.situation import Live, Situation

MOST_ADDONS = 20  # Their votes and audit lines are one transaction.
# Pods need the network before they need Services, and Services before they need DNS.
_FIRST = ("vpc-cni", "kube-proxy", "coredns")


def position(addon: str) -> tuple[int, str]:
    return _FIRST.index(addon) if addon in _FIRST else len(_FIRST), addon


def round_waits(at: Situation, change: Change, live: Live) -> Reason | None:
    plan = at.plan
    for other in at.in_round:
        is_running = other.environment == plan.environment and other.status is Status.APPROVED
        if is_running and position(other.addon) < position(plan.addon):
            return Reason(Code.ROUND_ORDER, detail=other.addon)
    return None
