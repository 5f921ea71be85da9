"""`/eks status`."""

from collections.abc import Iterator

from bot.app.answer.status import Health
from bot.app.wording.failures import failure_text
from bot.app.wording.phrases import ago, count, moment, some
from bot.app.wording.titles import title
from bot.app.wording.unread import unread_text
from bot.domain.fleet.controls import TeamScope
from bot.domain.rollout.progress import UNWELL, PlanProgress
from bot.slack.views.blocks import Block, View, actions, ask_button, paragraphs, section
from bot.slack.views.freshness import freshness
from bot.slack.views.plan import plan_text
from bot.slack.views.text import code, dotted, escape, lines, who
from bot.slack.views.trouble import rollback_line, trouble_buttons, trouble_lines


def status_view(health: Health) -> View:
    fleet, unread, now = health.fleet, health.unread, health.now
    problems = len(unread) + len(health.undelivered) + len(health.failures)
    scope = f"{count(len(fleet.clusters), 'cluster')} from {count(len(fleet.heartbeats), 'source')}"
    texts = [
        *(
            rollback_line(r, health.approvers.get(r.progress.plan.team, ()))
            for r in health.rollbacks
        ),
        *(f"⚠️ {failure_text(failure, escape, code)}" for failure in health.failures),
        *(f"⚠️ Not read: {escape(unread_text(item))}" for item in unread),
        *(
            f"⚠️ A message for {escape(post.team)} is still owed, from {ago(post.created_at, now)}: "
            + escape(post.error or "")
            for post in health.undelivered
        ),
        *_controls(health),
        *map(_rollout, health.rollouts),
    ]
    return View(
        title=f"*{_verdict(health, problems)}*",
        head=freshness(fleet.read_at, now, (), scope),
        items=[*_troubles(health), *paragraphs(texts or ["No blocks, freezes or rollouts."])],
        buttons=[ask_button("Refresh", "refresh")],
    )


def _rollout(progress: PlanProgress) -> str:
    plan = progress.plan
    way = "rollback to" if plan.rollback else "to"
    subject = f"*{escape(title(plan.addon))}* {way} {some(map(code, plan.targets))}"
    return lines(f"{subject} for {escape(plan.team)}", plan_text(progress, {}))


def _verdict(health: Health, problems: int) -> str:
    ill = {each.incident.cluster for trouble in health.troubles for each in trouble.casualties}
    ill.update(c.change.cluster for p in health.rollouts for c in p.in_state(*UNWELL))
    own = problems and f"eksbot has {count(problems, 'problem')}"
    return dotted(ill and f"🔴 Trouble on {count(len(ill), 'cluster')}", own) or "eksbot is working"


def _troubles(health: Health) -> Iterator[list[Block]]:
    for trouble in health.troubles:
        yield section(lines(*trouble_lines(trouble))) + actions(*trouble_buttons(trouble))


def _controls(health: Health) -> Iterator[str]:
    controls = health.fleet.controls
    if not health.controls_known:
        yield "🔴 Blocks and freezes cannot be read, so no upgrade starts."
    for block in controls.blocks:
        yield dotted(
            f"🔴 {escape(block.addon)} {code(block.version)} is blocked {_scope(block.applies_to)}",
            who(block.by),
            escape(block.reason),
        )
    for freeze in controls.freezes:
        if freeze.in_force(health.now):
            yield dotted(
                f"🧊 {escape(freeze.environment or 'Everything')} is frozen "
                f"{_scope(freeze.applies_to)}",
                freeze.until and f"until {moment(freeze.until)}",
                freeze.former_environment
                and f"set on {escape(freeze.former_environment)}, since renamed or removed",
                who(freeze.by),
                escape(freeze.reason),
            )


def _scope(team_scope: TeamScope) -> str:
    return f"for {escape(team_scope.team or 'all teams')}"
