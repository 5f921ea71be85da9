"""A plan's buttons, and the question that each asks before it acts."""

from collections.abc import Sequence

from bot.app.explain import waiting_word
from bot.domain.fleet.policy import Apply
from bot.domain.rollout.plans import MOST_CLUSTERS, Plan
from bot.domain.rollout.progress import Button, ClusterProgress, ClusterState, PlanProgress
from bot.domain.rollout.reasons import SOAKS, Code
from bot.domain.rollout.runs import ACTIVE, OVER
from bot.domain.versions.addons import title
from bot.domain.wording import count, some
from bot.slack.actions import ActionId
from bot.slack.views.blocks import Block, button, confirmation, plain

_LONGEST_QUESTION = 300
_OUTLAST_RESUME = SOAKS | {Code.BLOCKED, Code.FROZEN, Code.WINDOW_CLOSED}


def plan_buttons(progress: PlanProgress, suffix: str = "") -> list[Block]:
    """`suffix` ends each label, where a row holds the buttons of several plans."""
    buttons = (_BUTTONS[each](progress) for each in progress.buttons)
    return [each | {"text": plain(_shortened(each["text"]["text"] + suffix))} for each in buttons]


def _approve(progress: PlanProgress) -> Block:
    plan = progress.plan
    what = f"Approve {'rollback of ' if plan.rollback else ''}{plan.environment}"
    verb = "Roll back" if plan.rollback else "Upgrade"
    how = " through a pull request" if plan.apply is Apply.PULL_REQUEST else ""
    clusters = f"{count(len(plan.changes), 'cluster')} in {plan.environment}"
    text = f"{verb} {title(plan.addon)} to {some(plan.targets, 2)} on {clusters}{how}."
    if not plan.rollback and (ill := [c.name for c in plan.changes if c.ill_health]):
        text += f" Not healthy now: {some(ill)}."
    text += _hazard_question(plan)
    question = confirmation(f"{what}?", text, "Approve")
    # A larger environment has several full plans, whose buttons would look the same.
    part = f" from {plan.changes[0].name}" if len(plan.changes) == MOST_CLUSTERS else ""
    label = _shortened(f"{what} ({len(plan.changes)}){part}")
    return button(label, ActionId.APPROVE, plan.id, style="primary", confirm=question)


def _shortened(label: str) -> str:
    """Slack takes 75 characters. Names are told apart by their ends, so the middle goes."""
    return label if len(label) <= 75 else f"{label[:44]}…{label[-30:]}"


def _roll_back(progress: PlanProgress) -> Block:
    return button("Roll back", ActionId.ROLL_BACK, progress.plan.id)


def _resume(progress: PlanProgress) -> Block:
    plan = progress.plan
    # Names go first where there is no room, since the versions and the counts matter more.
    texts = (_what_resume_does(progress, most) for most in (3, 1, 0))
    text = next((text for text in texts if len(text) <= _LONGEST_QUESTION), None)
    text = text or _what_resume_does(progress, 0)
    question = confirmation(f"Resume {plan.environment}?", text, "Resume")
    return button("Resume", ActionId.RESUME, plan.id, confirm=question)


def _what_resume_does(progress: PlanProgress, most_names: int) -> str:
    plan, clusters = progress.plan, progress.clusters

    def where(found: Sequence[ClusterProgress]) -> str:
        listed = some((each.change.name for each in found), most_names)
        return listed if most_names else count(len(found), "cluster")

    def what(found: Sequence[ClusterProgress]) -> str:
        return some(sorted({each.change.target for each in found}), 2)

    idle = [each for each in clusters if each.run.phase not in OVER | ACTIVE]
    failed = [each for each in idle if each.run.has_open_failure]
    checked = [each for each in failed if _needs_only_a_check(each)]
    again = [each for each in failed if each not in checked]
    # Its run is over, and the version goes no further while it is the worse for it.
    ailing = [
        each
        for each in clusters
        if each.run.phase in OVER and each.state is ClusterState.UNHEALTHY
        if each.installed and each.installed.version in each.change.path and not plan.rollback
    ]
    ends_round = any(each.run.phase in OVER and each.run.has_open_failure for each in clusters)
    begun = (*checked, *(each for each in clusters if each.run.phase in ACTIVE))
    rest = [each for each in begun if each.run.step < len(each.change.path) - 1]
    rest += [each for each in idle if not each.run.has_open_failure]
    then = "It goes on to install" if plan.rollback else "Only then does it install"
    after = then if failed or ailing else "It installs"
    held = [reason for reason in progress.waits if reason.code in _OUTLAST_RESUME]
    sentences = (
        (checked or ailing) and f"It waits for {where([*ailing, *checked])} to be healthy.",
        again and f"It tries {what(again)} again on {where(again)}.",
        rest and f"{after} {title(plan.addon)} {what(rest)} on {where(rest)}.",
        held and f"It is still {waiting_word(held)}.",
        plan.bundle and not ends_round and "The rest of the round follows.",
        plan.paused_by and f"Any unapproved rollback in {plan.environment} is called off.",
    )
    return " ".join(str(each) for each in sentences if each) or "It lets the step under way finish."


def _needs_only_a_check(cluster: ClusterProgress) -> bool:
    installed, version = cluster.installed, cluster.change.path[cluster.run.step]
    return bool(installed and installed.version == version and not installed.update_failed)


def _cancel(progress: PlanProgress) -> Block:
    plan = progress.plan
    text = (
        f"No further step of {title(plan.addon)} starts in {plan.environment}. A step under way is "
        "followed to its end, and nothing is undone. Going on later needs a new approval."
    )
    question = confirmation(f"Cancel {plan.environment}?", text, "Stop the rollout")
    return button("Cancel", ActionId.CANCEL, plan.id, confirm=question)


_BUTTONS = {
    Button.APPROVE: _approve,
    Button.ROLL_BACK: _roll_back,
    Button.RESUME: _resume,
    Button.CANCEL: _cancel,
}


def _hazard_question(plan: Plan) -> str:
    """What an Approve button's question adds, as plain text. Slack cuts it, so the count leads."""
    problems = dict.fromkeys(h.problem for c in plan.changes for h in c.hazards)
    return f" {count(len(problems), 'known hazard')}: {' '.join(problems)}" if problems else ""
