"""Trouble, for a phone at night: what broke, what was stopped, and the way back."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from bot.app.messages import CallView, Experience, HoldView, OpenRollback, TroubleView
from bot.app.records.calls import Stop
from bot.app.wording import holds as words
from bot.app.wording.phrases import capitalized, count, some
from bot.app.wording.reasons import explain, health_of
from bot.app.wording.titles import title
from bot.domain.fleet.clusters import cluster_name
from bot.domain.fleet.holds import Cause, Incident
from bot.domain.grouping import grouped
from bot.domain.rollout.progress import PlanState
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.track_record import Casualty, Condition
from bot.domain.versions.ordering import above
from bot.slack.actions import ActionId, pack
from bot.slack.views.blocks import (
    Block,
    Message,
    View,
    actions,
    ask_button,
    button,
    context,
    first_lines,
    paragraphs,
    unfolded,
)
from bot.slack.views.text import (
    code,
    dotted,
    escape,
    lines,
    local_time,
    mentions,
    message_link,
    names,
    who,
)

_MARKS = {
    Condition.ILL: "🔴",
    Condition.UNSEEN: "❔",
    Condition.HIDDEN: "🟠",
    Condition.WELL: "🟠",
    Condition.OFF_IT: "↩️",
    Condition.GONE: "⚪",
}
_MOST_LINES = 3
_ROUND_NUMBERS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def call_message(view: CallView) -> Message:
    blocks: list[Block] = []
    for index, trouble in enumerate(view.troubles):
        first, *rest = trouble_lines(trouble)
        first = f"*{first}* {mentions(view.calls)}".strip() if not index else f"*{first}*"
        blocks += unfolded(first_lines((first, *rest), 1500))
        blocks += actions(*trouble_buttons(trouble, can_act=not view.closed_at))
    closed = view.closed_at and (
        f"As of {local_time(view.closed_at)}, and no longer updated. `/eks rollback` still works"
    )
    text = f"{_headline(view.troubles[0])} {mentions(view.calls)}".strip()
    return {"text": text, "blocks": [*blocks, *context(closed or "")]}


def trouble_lines(trouble: TroubleView) -> Iterator[str]:
    yield _headline(trouble)
    alike = grouped(trouble.casualties, lambda each: _now(each, trouble.version))
    for text, found in list(alike.items())[:_MOST_LINES]:
        is_named = len(alike) == 1 and len(_in_headline(trouble)) == len(found)
        yield capitalized(text) if is_named else f"{_names(found)}: {text}"
    if why := _failure(trouble.lead):
        yield why
    if trouble.lead.cause is Cause.WENT_BACK and trouble.owner == trouble.team:
        yield words.CHANGE_IT_AT_THE_SOURCE
    if trouble.stops:
        yield f"Stopped: {_stops(trouble)}"
    yield _elsewhere(trouble.experience)
    yield from (rollback_line(each, trouble.approvers) for each in trouble.rollbacks[:_MOST_LINES])
    if trouble.goes_back_to and not trouble.rollbacks:
        offered = "" if trouble.can_roll_back else ", and its card is posted"
        yield f"The way back is {some(map(code, trouble.goes_back_to))}{offered}"
    if trouble.no_way_back:
        where = names(map(cluster_name, trouble.no_way_back), 3)
        yield words.no_way_back(where)


def trouble_buttons(trouble: TroubleView, can_act: bool = True) -> Iterator[Block]:
    if trouble.can_roll_back and trouble.approvers and can_act:
        to = f" to {trouble.goes_back_to[0]}" if len(trouble.goes_back_to) == 1 else ""
        value = pack(trouble.team, trouble.addon, trouble.version, int(trouble.lead.at.timestamp()))
        yield button(f"Roll back{to}"[:75], ActionId.ROLL_BACK_VERSION, value, style="danger")
    yield ask_button("What happened", f"hold {trouble.addon} {trouble.version}")


@lru_cache(maxsize=8)
def hold_line(hold: HoldView, in_digest: bool = False) -> str:
    """A hold never lifts, so it says how its clusters are now."""
    worst_first = sorted(hold.casualties, key=lambda each: each.condition.value)
    alike = grouped(worst_first, lambda c: (c.incident.cause, words.in_a_word(c, code), c.firing))
    told = [
        f"{words.HAPPENED[cause]} on {_names(found)}{_environments(found)} "
        f"({dotted(state, _firing(firing))})"
        for (cause, state, firing), found in alike.items()
    ]
    mark = "🔴" if any(each.is_unhealed for each in hold.casualties) else "🟠"
    if in_digest:  # It is about many add-ons, and has no Details.
        subject = f"*{escape(title(hold.addon))}* {code(hold.version)}"
        return f"{mark} {subject} is on hold: it {'; '.join(told)}"
    more = "; Details has more" if len(told) > 2 else ""
    return f"{mark} {code(hold.version)} is on hold: it {'; '.join(told[:2])}{more}"


def hold_items(hold: HoldView) -> list[list[Block]]:
    """Every incident, and then how each cluster is now."""
    now = {each.incident.cluster: _now(each, hold.version) for each in hold.casualties}
    by_cluster = grouped(hold.incidents, lambda incident: incident.cluster)
    texts = (
        lines(
            dotted(f"*{escape(found[0].name)}*", escape(found[0].environment or "no environment")),
            *(_incident(each, hold.version) for each in found[-_MOST_LINES:]),
            f"Now: {now[cluster]}",
        )
        for cluster, found in by_cluster.items()
    )
    return list(paragraphs(texts))


def hold_view(hold: HoldView, experience: Experience) -> View:
    subject = f"*{escape(title(hold.addon))} {code(hold.version)} is on hold*"
    return View(
        subject,
        head=context(lines(words.NEVER_LIFTS, _elsewhere(experience))),
        items=hold_items(hold),
    )


def experience_text(experience: Experience) -> str:
    if not experience.since:
        return ""
    places = ", ".join(escape(place) for place in experience.environments[:_MOST_LINES])
    where = f" in {places}" if places and len(experience.environments) <= _MOST_LINES else ""
    first = "the first " if experience.clusters > 1 else ""
    clusters = roughly(experience.clusters)
    return f"healthy on {clusters}{where}, {first}since {local_time(experience.since)}"


def roughly(clusters: int) -> str:
    """Every team's card has this count, and would be edited for each cluster of any rollout."""
    floor = max((step for step in _ROUND_NUMBERS if step < clusters), default=0)
    return f"over {count(floor, 'cluster')}" if floor else count(clusters, "cluster")


def _elsewhere(experience: Experience) -> str:
    well = experience_text(experience)
    return f"The same version is {well}" if well else "No other cluster is seen healthy on it"


def _headline(trouble: TroubleView) -> str:
    lead, addon, version = trouble.lead, escape(title(trouble.addon)), escape(trouble.version)
    worst = min(trouble.casualties, key=lambda each: each.condition.value).condition
    landed = not lead.seen or lead.seen.version == trouble.version
    now_on = (each.installed.version for each in trouble.casualties if each.installed)
    went_back = landed and any(above(trouble.version, version) for version in now_on)
    mark = "🟠" if worst is Condition.OFF_IT and not went_back else _MARKS[worst]
    where = _names(_in_headline(trouble))
    if trouble.owner and trouble.owner != trouble.team:
        where += f" (team {escape(trouble.owner)})"
    by = some(escape(person.name) for person in lead.by)
    return f"{mark if lead.is_fault else '↩️'} {words.incident(lead, addon, version, where, by)}"


def _in_headline(trouble: TroubleView) -> Sequence[Casualty]:
    lead = trouble.lead
    alike = (
        c
        for c in trouble.casualties
        if lead.cause is c.incident.cause or lead.cluster == c.incident.cluster
    )
    return [*alike] or trouble.casualties


def _now(casualty: Casualty, version: str) -> str:
    if state := words.state_now(casualty, version, escape, code):
        return state
    installed = casualty.installed
    health = installed and not installed.healthy and escape(health_of(installed))
    return dotted(health, _firing(casualty.firing)) or words.NOT_READ_YET


def _failure(incident: Incident) -> str:
    """Where the cluster's present state does not say it."""
    why = incident.why
    if not why or why.code not in (Code.UPDATE_FAILED, Code.UPDATE_REFUSED):
        return ""
    return capitalized(explain(why, quote=escape))


def _incident(incident: Incident, version: str) -> str:
    seen, fired = incident.seen, incident.alarms and f"alarm {names(incident.alarms, 3)} fired"
    return dotted(
        f"{local_time(incident.at)}: {code(version)} {words.HAPPENED[incident.cause]}",
        incident.by and f"by {', '.join(map(who, incident.by))}",
        fired or _failure(incident),
        incident.is_fault and seen and seen.ill and escape(health_of(seen)),
    )


def _stops(trouble: TroubleView) -> str:
    own = [_stop(stop, trouble.addon) for stop in trouble.stops if stop.team == trouble.team]
    teams = dict.fromkeys(stop.team for stop in trouble.stops if stop.team != trouble.team)
    more = f", +{trouble.more_teams:,}" if trouble.more_teams else ""
    others = [f"the plans of {names(teams)}{more}"] if teams else []
    return "; ".join((*own[:4], *([f"{len(own) - 4} more"] if own[4:] else ()), *others))


def _stop(stop: Stop, addon: str) -> str:
    what = "" if stop.addon == addon else f"{escape(title(stop.addon))} on "
    if not stop.was_approved:
        return f"the votes for {what}{escape(stop.environment)}"
    more = f", +{stop.left - len(stop.clusters):,}" if stop.left > len(stop.clusters) else ""
    return f"{what}{names(map(cluster_name, stop.clusters))}{more}"


def rollback_line(rollback: OpenRollback, approvers: Sequence[str]) -> str:
    progress, plan = rollback.progress, rollback.progress.plan
    what = message_link(rollback.channel, rollback.ts, f"The rollback of {title(plan.addon)}")
    subject = f"↩️ {what} to {some(map(code, plan.targets))} in {escape(plan.environment)}"
    if progress.state is not PlanState.OFFERED:
        waits = progress.state is PlanState.WAITING and explain(*progress.waits[:1], quote=escape)
        how = "began by itself" if plan.auto else "is under way"
        return f"{subject} waits: {waits}" if waits else f"{subject} {how}"
    needs = count(plan.approvals - len(plan.votes), "more approval" if plan.votes else "approval")
    awaited = [id for id in approvers if all(vote.by.id != id for vote in plan.votes)]
    return f"{subject} needs {needs}, from {mentions(awaited[:10])}"


def _firing(alarms: Sequence[str]) -> str:
    return f"alarm {names(alarms, 3)} is firing" if alarms else ""


def _names(casualties: Sequence[Casualty]) -> str:
    return names((each.incident.name for each in casualties), 3)


def _environments(casualties: Sequence[Casualty]) -> str:
    places = dict.fromkeys(filter(None, (each.incident.environment for each in casualties)))
    return f" in {names(places, 2)}" if places else ""
