"""A round's card: the add-ons in their order, and a line and an Approve an environment."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.app.messages import CardView, RoundView
from bot.app.wording import confirmations
from bot.app.wording.cards import notes_text
from bot.app.wording.phrases import count, some
from bot.app.wording.titles import title
from bot.domain.news.offers import Route
from bot.domain.rollout.progress import UNWELL, Button, ClusterState, PlanProgress, PlanState
from bot.domain.versions.ordering import sort_key
from bot.slack.actions import ActionId, Choice
from bot.slack.views.blocks import (
    Block,
    Message,
    actions,
    button,
    confirmation,
    context,
    first_lines,
    how_many_fit,
    unfolded,
)
from bot.slack.views.card import byline, skip_button
from bot.slack.views.card_lines import hold_lines, unplanned_lines, warning_lines
from bot.slack.views.headline import aftermath, headline
from bot.slack.views.plan import cautions, offer_line, plan_heading, plan_text
from bot.slack.views.plan_buttons import plan_buttons
from bot.slack.views.text import code, dotted, escape, lines, names


def round_message(round: RoundView) -> Message:
    first, text = round.cards[0], _headline(round)
    places = _environments(round)
    about = (
        f"*{text}*",
        *(line for view in round.cards for line in hold_lines(view)),
        escape(notes_text(first.card.notes)),
        "On each cluster, in this order:",
    )
    head = unfolded(first_lines((*about, *_addons(round)), 4000))
    closed = all(view.card.closed_at for view in round.cards)
    calls = list(dict.fromkeys(id for view in round.cards for id in view.calls))
    footer = context(byline(first.card if closed else replace(first.card, closed_at=None), calls))
    others, buttons = unfolded(first_lines(_unplanned(round), 1200)), list(_buttons(round))
    items = (
        _environment(round, each) + actions(*_approvals(round, [each])) for each in places[:20]
    )
    shown = places[: how_many_fit(items, [*head, *others, *actions(*buttons), *footer])]
    blocks = [
        *head,
        *(block for place in shown for block in _environment(round, place)),
        *context("Details has the other plans, with their buttons." if shown != places else ""),
        *others,
        *actions(*_approvals(round, shown), *buttons),
        *footer,
    ]
    return {"text": text, "blocks": blocks}


def _headline(round: RoundView) -> str:
    """Trouble with one add-on speaks for all, since it stops them all."""
    plans = [each for view in round.cards for each in view.plans]
    for view in round.cards:
        if any(c.state in UNWELL for c in view.clusters):
            return headline(view)
    addons = count(len(round.cards), "add-on")
    for state, mark, words in _UNDER_WAY:
        if places := dict.fromkeys(p.plan.environment for p in plans if p.state is state):
            return f"{mark} The upgrade of {addons} is {words} in {names(places)}"
    if since := next(filter(None, map(aftermath, round.cards)), None):
        return since
    if clusters := {entry.cluster for view in round.cards for entry in view.offered}:
        return f"Upgrade {addons} on {count(len(clusters), 'cluster')}"
    states = {c.state for view in round.cards for c in view.clusters}
    states |= {state for view in round.cards for state in view.by_hand.values()}
    everything = all(len(v.clusters) + len(v.by_hand) >= len(v.card.entries) for v in round.cards)
    if everything and states == {ClusterState.HEALTHY}:
        return f"✅ {addons} are upgraded and healthy"
    return f"The upgrade of {addons}: nothing is left on this card"


_UNDER_WAY = (
    (PlanState.RUNNING, "🔄", "under way"),
    (PlanState.WAITING, "⏳", "approved, and waiting"),
)


def _addons(round: RoundView) -> Iterator[str]:
    for number, view in enumerate(round.cards, start=1):
        targets = sorted(
            {entry.target for entry in view.card.entries if entry.target}, key=sort_key
        )
        clusters = count(len(view.card.entries), "cluster")
        versions = ", ".join(map(code, reversed(targets))) or "no version for now"
        urgency = view.urged.verdict and view.urged.verdict.urgency
        yield dotted(f"{number}. {_name(view)} to {versions}", clusters, urgency)
        warnings = warning_lines(view)
        yield from warnings if len(round.cards) <= 5 else warnings[:1]


def _environments(round: RoundView) -> list[str]:
    order = {name: index for index, name in enumerate(round.cards[0].environments)}
    found = {each.plan.environment for view in round.cards for each in view.plans}
    return sorted(found, key=lambda name: (order.get(name, len(order)), name))


def _environment(round: RoundView, place: str) -> list[Block]:
    here = [(v, p) for v in round.cards for p in v.plans if p.plan.environment == place]
    begun = [(view, each) for view, each in here if each.plan.approved_at]
    offers = [offer for offer in round.offers if offer.plan.environment == place]
    lost = any((c.cluster, c.target) in v.fates for v, each in begun for c in each.plan.changes)
    if begun and not lost and all(each.state is PlanState.DONE for _, each in begun):
        texts = [plan_heading(_together([each for _, each in begun]))]
    else:
        texts = [f"{_name(view)} · {plan_text(each, view.fates)}" for view, each in begun]
    if offers:
        part = len(offers) < len(round.cards)
        which = f" · for {names(title(offer.plan.addon) for offer in offers)}" if part else ""
        texts += [offer_line(_together(offers)) + which]
        texts += dict.fromkeys(line for offer in offers for line in cautions(offer))
    texts += (
        f"⚠️ {_name(view)} now needs a decision of its own in {escape(place)}: see Details"
        for view, each in here
        if each.plan.id in round.apart
    )
    live = [(view, each) for view, each in begun if not view.card.closed_at]
    return unfolded(lines(*texts)) + actions(*list(_steering(live))[:25])


def _together(plans: Sequence[PlanProgress]) -> PlanProgress:
    """Several add-ons' plans as one, for a line. It has the votes of the one with the fewest."""
    least = min(plans, key=lambda each: len(each.plan.votes))
    changes = {change.cluster: change for each in plans for change in each.plan.changes}
    return replace(
        least,
        plan=replace(least.plan, changes=tuple(changes.values())),
        waits=tuple(dict.fromkeys(reason for each in plans for reason in each.waits)),
        not_before=plans[0].not_before,  # The others come after the first.
    )


def _steering(begun: Sequence[tuple[CardView, PlanProgress]]) -> Iterator[Block]:
    """Cancel is for the whole environment. Roll back is by add-on."""
    if running := [each for _, each in begun if Button.CANCEL in each.buttons]:
        place = running[0].plan.environment
        text = confirmations.cancelling(place)
        question = confirmation(f"Cancel {place}?", text, "Stop the rollout")
        yield button("Cancel", ActionId.CANCEL, _ids(running), confirm=question)
    for _, each in begun:
        own = replace(each, buttons=tuple(b for b in each.buttons if b is not Button.CANCEL))
        yield from plan_buttons(own, suffix=f" {title(each.plan.addon)}")


def _approvals(round: RoundView, places: Sequence[str]) -> Iterator[Block]:
    for place in places:
        if offers := [offer for offer in round.offers if offer.plan.environment == place]:
            clusters = len(_together(offers).plan.changes)
            text = confirmations.approving_round(offers, clusters)
            press = "Resume" if any(offer.resumes for offer in offers) else "Approve"
            question = confirmation(f"{press} {place}?", text, press)
            label, ids = f"{press} {place} ({clusters})", _ids(offers)
            yield button(label, ActionId.APPROVE, ids, style="primary", confirm=question)


def _unplanned(round: RoundView) -> list[str]:
    """A line that holds for every add-on is said once."""
    alike: dict[str, list[CardView]] = {}
    for view in round.cards:
        for line in unplanned_lines(view):
            alike.setdefault(line, []).append(view)
    return [
        line if len(views) == len(round.cards) else f"{line} · {some(map(_name, views))}"
        for line, views in alike.items()
    ]


def _buttons(round: RoundView) -> Iterator[Block]:
    card = round.cards[0].card
    ours = [e for view in round.cards for e in view.offered if e.route is not Route.OTHER_TEAM]
    if any(entry.has_commands and entry.route is Route.COMMANDS for entry in ours):
        yield button("Commands", ActionId.MENU, f"{Choice.COMMANDS} {card.id}")
    yield button("Details", ActionId.DETAILS, card.id)
    if ours and not any(view.is_running for view in round.cards):
        yield skip_button(card, "round")


def _name(view: CardView) -> str:
    return f"*{escape(title(view.card.addon))}*"


def _ids(plans: Sequence[PlanProgress]) -> str:
    return " ".join(each.plan.id for each in plans)
