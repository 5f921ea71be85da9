"""`/eks status`."""

from collections.abc import Iterator

from bot.app.answer.status import Health
from bot.app.reports.names import labels
from bot.app.wording.addons import shown_notes
from bot.app.wording.assessment import ADVISORIES_OFF
from bot.app.wording.failures import failure_text
from bot.app.wording.phrases import ago, count, moment, some
from bot.app.wording.reasons import health_of
from bot.app.wording.risk import as_unread
from bot.app.wording.titles import title
from bot.domain.fleet.controls import TeamScope
from bot.domain.grouping import grouped
from bot.domain.risk.evidence import NOT_YET
from bot.domain.rollout.progress import UNWELL, PlanProgress
from bot.slack.views.blocks import Block, View, actions, ask_button, paragraphs, section
from bot.slack.views.freshness import all_unread, freshness
from bot.slack.views.plan import plan_text
from bot.slack.views.text import code, dotted, escape, every_name, headed_names, lines, who
from bot.slack.views.trouble import rollback_line, trouble_buttons, trouble_lines


def status_view(health: Health) -> View:
    fleet, now = health.fleet, health.now
    evidence = [as_unread(each) for each in health.evidence_unread]
    unread = [*health.unread, *(each for each in evidence if each.why != NOT_YET)]
    awaited = [each.scope for each in evidence if each.why == NOT_YET]
    if health.new_clusters:
        awaited.append(f"what ready needs of {count(health.new_clusters, 'cluster')}")
    problems = len(unread) + len(health.undelivered) + len(health.failures)
    scope = f"{count(len(fleet.clusters), 'cluster')} from {count(len(fleet.heartbeats), 'source')}"
    texts = [
        *(
            rollback_line(r, health.approvers.get(r.progress.plan.team, ()))
            for r in health.rollbacks
        ),
        *(f"⚠️ {failure_text(failure, escape, code)}" for failure in health.failures),
        *all_unread(unread),
        *(f"⏳ Not read yet: {line}" for line in every_name(awaited)),
        *(
            f"⚠️ A message for {escape(post.team)} is still owed, from {ago(post.created_at, now)}: "
            + escape(post.error or "")
            for post in health.undelivered
        ),
    ]
    standing = [*_controls(health), *map(_rollout, health.rollouts)]
    if not standing and not health.failures:  # One of those may be a plan that cannot be read.
        standing = ["No blocks, freezes or rollouts."]
    texts = [*_addons(health), *texts, *standing]
    return View(
        title=f"*{_verdict(health, problems, bool(awaited))}*",
        head=freshness(
            fleet.read_at, now, (), dotted(scope, not health.advisories_on and ADVISORIES_OFF)
        ),
        items=[*_troubles(health), *paragraphs(texts)],
        buttons=[ask_button("Refresh", "refresh")],
    )


def _rollout(progress: PlanProgress) -> str:
    plan = progress.plan
    way = "rollback to" if plan.rollback else "to"
    subject = f"*{escape(title(plan.addon))}* {way} {some(map(code, plan.targets))}"
    return lines(f"{subject} for {escape(plan.team)}", plan_text(progress, {}))


def _verdict(health: Health, problems: int, is_reading: bool) -> str:
    ill = {each.incident.cluster for trouble in health.troubles for each in trouble.casualties}
    ill.update(c.change.cluster for p in health.rollouts for c in p.in_state(*UNWELL))
    ill.update(c.arn for r in health.unsettled if r.assessment.is_unhealthy for c in r.clusters)
    own = problems and f"eksbot has {count(problems, 'problem')}"
    calm = "eksbot has not read everything yet" if is_reading else "eksbot is working"
    return dotted(ill and f"🔴 Trouble on {count(len(ill), 'cluster')}", own) or calm


def _addons(health: Health) -> Iterator[str]:
    """As they are now, whether or not a plan or a hold is about them."""
    called = labels(health.fleet.clusters)
    findings = (finding for row in health.unsettled for finding in row.findings)
    for (addon, state), alike in grouped(findings, lambda f: (f.addon.name, f.addon.state)).items():
        where, below = headed_names(sorted(called[finding.cluster.arn] for finding in alike))
        mark, how = ("⏳", "being changed") if state.busy else ("⚠️", "unhealthy")
        subject = f"{mark} *{escape(title(addon))}* {code(state.version) if state.version else ''}"
        yield f"{subject.strip()} is {how} on {where}: {escape(health_of(state))}"
        yield from below
    for row in health.unjudged:
        where, below = headed_names([called[cluster.arn] for cluster in row.clusters])
        subject = f"❔ *{escape(title(row.advice.addon))}* is unknown on {where}"
        yield dotted(subject, *map(escape, shown_notes(row.advice)[:1]))
        yield from below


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
