"""`/eks status`."""

from collections.abc import Iterator

from bot.app.answer.status import Health
from bot.domain.fleet.controls import TeamScope
from bot.domain.grouping import grouped
from bot.domain.rollout.progress import PlanProgress
from bot.domain.versions.addons import title
from bot.domain.wording import ago, count, moment, some
from bot.slack.views.blocks import View, ask_button, paragraphs
from bot.slack.views.failures import failure_line
from bot.slack.views.freshness import freshness
from bot.slack.views.plan import now_on, plan_text
from bot.slack.views.text import code, dotted, escape, lines, names, who


def status_view(health: Health) -> View:
    fleet, unread, now = health.fleet, health.unread, health.now
    problems = len(unread) + len(health.undelivered) + len(health.failures)
    scope = f"{count(len(fleet.clusters), 'cluster')} from {count(len(fleet.heartbeats), 'source')}"
    texts = [
        *map(failure_line, health.failures),
        *(f"⚠️ Not read: {escape(item.scope)}, {escape(item.message)}" for item in unread),
        *(
            f"⚠️ A message for {escape(post.team)} is still owed, from {ago(post.created_at, now)}: "
            + escape(post.error or "")
            for post in health.undelivered
        ),
        *_controls(health),
        *map(_rollout, health.rollouts),
        *_ill_by_hand(health),
    ]
    return View(
        title=f"*eksbot has {count(problems, 'problem')}*" if problems else "*eksbot is working*",
        head=freshness(fleet.read_at, now, (), scope),
        items=list(paragraphs(texts or ["No blocks, freezes or rollouts."])),
        buttons=[ask_button("Refresh", "refresh")],
    )


def _rollout(progress: PlanProgress) -> str:
    plan = progress.plan
    way = "rollback to" if plan.rollback else "to"
    subject = f"*{escape(title(plan.addon))}* {way} {some(map(code, plan.targets))}"
    return lines(f"{subject} for {escape(plan.team)}", plan_text(progress, {}))


def _ill_by_hand(health: Health) -> Iterator[str]:
    alike = grouped(health.ill_by_hand, lambda each: (each[1].name, each[1].state))
    for (addon, state), found in alike.items():
        where = names(cluster for cluster, _ in found)
        yield dotted(f"🔴 *{escape(title(addon))}* is not healthy on {where}", now_on(state))


def _controls(health: Health) -> Iterator[str]:
    controls = health.fleet.controls
    if not health.controls_known:
        yield "🔴 Blocks, freezes and halts cannot be read, so no upgrade starts."
    for block in controls.blocks:
        yield dotted(
            f"🔴 {escape(block.addon)} {code(block.version)} is blocked {_scope(block.reach)}",
            who(block.by),
            escape(block.reason),
        )
    for freeze in controls.freezes:
        if freeze.in_force(health.now):
            yield dotted(
                f"🧊 {escape(freeze.environment or 'Everything')} is frozen {_scope(freeze.reach)}",
                freeze.until and f"until {moment(freeze.until)}",
                freeze.former_environment
                and f"set on {escape(freeze.former_environment)}, since renamed or removed",
                who(freeze.by),
                escape(freeze.reason),
            )


def _scope(reach: TeamScope) -> str:
    return f"for {escape(reach.team or 'all teams')}"
