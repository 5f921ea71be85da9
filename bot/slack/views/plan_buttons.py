"""A plan's buttons, and the question that each asks before it acts."""

from collections.abc import Iterator, Sequence

from bot.app.wording.titles import title
from bot.domain.fleet.policy import Apply
from bot.domain.rollout.plans import MOST_CLUSTERS, Plan
from bot.domain.rollout.progress import Button, PlanProgress
from bot.domain.rollout.reasons import Code
from bot.domain.wording import count, some
from bot.slack.actions import ActionId
from bot.slack.views.blocks import Block, button, confirmation, plain
from bot.slack.views.plan import ways_back


def plan_buttons(progress: PlanProgress, suffix: str = "") -> list[Block]:
    """`suffix` ends each label, where a row holds the buttons of several plans."""
    buttons = (_BUTTONS[each](progress) for each in progress.buttons)
    return [each | {"text": plain(_shortened(each["text"]["text"] + suffix))} for each in buttons]


def _approve(progress: PlanProgress) -> Block:
    plan = progress.plan
    press = "Resume" if progress.resumes else "Approve"
    what = f"{press} {'rollback of ' if plan.rollback else ''}{plan.environment}"
    verb = "Roll back" if plan.rollback else "Upgrade"
    how = " through a pull request" if plan.apply is Apply.PULL_REQUEST else ""
    clusters = f"{count(len(plan.changes), 'cluster')} in {plan.environment}"
    what_it_does = f"{verb} {title(plan.addon)} to {some(plan.targets, 2)} on {clusters}{how}."
    text = " ".join((*hold_warnings([progress]), what_it_does, *_small_print(progress)))
    question = confirmation(f"{what}?", text + _hazard_question(plan), press)
    # A larger environment has several full plans, whose buttons would look the same.
    part = f" from {plan.changes[0].name}" if len(plan.changes) == MOST_CLUSTERS else ""
    label = _shortened(f"{what} ({len(plan.changes)}){part}")
    return button(label, ActionId.APPROVE, plan.id, style="primary", confirm=question)


def hold_warnings(offers: Sequence[PlanProgress]) -> Iterator[str]:
    """Slack cuts a question at 300 characters, so these lead."""
    for hold in (hold for offer in offers for hold in offer.holds):
        where = some(dict.fromkeys(incident.name for incident in hold.incidents), 2)
        yield f"{hold.version} is on hold, after trouble on {where}."


def _small_print(offer: PlanProgress) -> Iterator[str]:
    changes = offer.plan.changes
    if any(why.code is Code.OUTLASTS_APPROVAL for why in offer.cautions):
        yield "This approval expires before it can start."
    if first := [change.name for change in changes if change.troubled]:
        yield f"{some(first, 2)} must pass first."
    if ill := [change.name for change in changes if change.ill_health and not change.troubled]:
        yield f"Not healthy now: {some(ill)}."
    if offer.plan.terms.rolls_back and (versions := ways_back(offer)):
        yield f"The first to fail goes back to {some(versions, 2)}."


def _shortened(label: str) -> str:
    """Slack takes 75 characters. Names are told apart by their ends, so the middle goes."""
    return label if len(label) <= 75 else f"{label[:44]}…{label[-30:]}"


def _roll_back(progress: PlanProgress) -> Block:
    return button("Roll back", ActionId.ROLL_BACK, progress.plan.id)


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
    Button.CANCEL: _cancel,
}


def _hazard_question(plan: Plan) -> str:
    """What an Approve button's question adds, as plain text. Slack cuts it, so the count leads."""
    problems = dict.fromkeys(h.problem for c in plan.changes for h in c.hazards)
    return f" {count(len(problems), 'known hazard')}: {' '.join(problems)}" if problems else ""
