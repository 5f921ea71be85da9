"""A run in which nothing happens passes every check, so runs must also show that things did."""

from bot.domain.rollout.reasons import Code

# The least that a seed must average: well under half of what it does.
_LEAST = {
    "updates": 1.5,
    "updates in prod": 0.5,
    "cards": 1.5,
    "edits": 5,
    "crash": 1,
    "overlap": 1,
    "message late": 0.5,
    "message reordered": 0.5,
    "message repeated": 0.5,
    "account denied": 0.1,
    "changes by hand": 0.2,
    "claims of current": 0.5,
    "waits for a soak or window": 0.05,
    "buttons tried": 0.25,
    "ways back tried": 0.25,
    "slack lose-reply": 0.1,
    **{f"act {verb}": 0.1 for verb in ("approve", "cancel", "roll_back", "block", "freeze")},
    **{
        f"{service} {error}": 0.1
        for service in ("eks", "dynamodb")
        for error in ("throttle", "500", "lose-reply")
    },
    **dict.fromkeys(("slack ratelimited", "slack 500"), 0.1),
}
# Each twist is in only some runs, so these are asked of larger batches, and at least once.
_LEAST_OF_TWISTS = {
    "pull requests": 0.2,
    "pull requests merged": 0.1,
    "pull requests applied before the merge": 0.02,
    "pull requests closed by hand": 0.005,
    "pull requests for a shared pin": 0.005,
    "pins applied": 0.1,
    "github lose-reply": 0.02,
    "steps of bundles": 0.1,
    "steps that followed in a bundle": 0.015,
    "failures in a bundle": 0.02,
    "alarms fired": 0.1,
    "alarms without data": 0.1,
    "alarms deleted": 0.03,
    "waits for an alarm": 0.03,
    "offers that came of age": 0.1,
    "changes of a group": 0.2,
    "voters who left their group": 0.1,
    "environments renamed": 0.1,
    "teams renamed": 0.03,
    "renames in a freeze": 0.03,
    "renames during an update": 0.03,
    "clusters deleted": 0.05,
    "clusters made again": 0.05,
    "control planes upgraded": 0.1,
    "approvals voided by a deletion": 0.01,
    "approvals voided by a control plane": 0.01,
    "waits for a slot": 0.1,
    "posts doubled by Slack's delay": 0.03,
    **{f"late {service} writes": 0.04 for service in ("eks", "dynamodb", "slack", "github")},
    **{f"lagging {service} lists": 0.03 for service in ("eks", "slack", "github")},
}
_MET = {
    Code.ALARM_FIRING: "waits for an alarm",
    Code.ALARM_NO_DATA: "waits for an alarm",
    Code.CLUSTER_DELETED: "approvals voided by a deletion",
    Code.RECREATED: "approvals voided by a deletion",
    Code.KUBERNETES_CHANGED: "approvals voided by a control plane",
    Code.MAX_PARALLEL: "waits for a slot",
}
_FEWEST_SEEDS = 4  # A lone seed, run again to read its trace, may well be a quiet one.
_FEWEST_FOR_TWISTS = 200


def hollow(totals, seeds):
    if seeds < _FEWEST_SEEDS:
        return []
    asked = _LEAST | (_LEAST_OF_TWISTS if seeds >= _FEWEST_FOR_TWISTS else {})
    return [what for what, least in asked.items() if totals[what] < int(least * seeds)]


def count_reasons(stage):
    """That an event happened is not enough: some must have met a plan, as its card showed."""
    runs = (
        (shown.plan.id, each)
        for screen in stage.evidence.screens
        if screen.view
        for shown in screen.view.plans
        for each in shown.clusters
    )
    met = {(plan, _MET.get(reason.code)) for plan, each in runs for reason in each.reasons}
    stage.totals.update(what for _, what in met if what)
