"""The replies in a card's thread about its version, and those that ask for an approval."""

from collections.abc import Iterable, Sequence

from bot.app.reports.briefing import Briefing
from bot.app.wording.briefings import briefing_text
from bot.app.wording.cards import FATES, NOT_THE_PICK
from bot.app.wording.phrases import count, some
from bot.app.wording.reasons import explain
from bot.app.wording.titles import title
from bot.domain.news.version_news import Turn, VersionNews
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import Reason

POSTED_TWICE = "This card was posted twice. The other one is kept up to date."

_TURNS = {
    Turn.BACK: "{version} is available again.",
    Turn.BACK_AS_TARGET: "{version} is available again, and is the target.",
    Turn.NEW_TARGET: "The target is now {version}.",
    Turn.NEW_DEFAULT: "{version} is now AWS's default.",
    Turn.ROLLBACK_LAPSED: "This rollback has lapsed where {version} has been installed since.",
    Turn.NEEDS_THIS_ROLLBACK: "{version} is {trouble}, and this rollback is the way off it.",
}
_WHY_LOST = {Status.EXPIRED: "too few came in time", Status.RETIRED: "what it would do has changed"}


def version_news(news: VersionNews) -> str:
    if news.turn is not Turn.LOST:
        return _TURNS[news.turn].format(version=news.version, trouble=news.trouble)
    where, there = (f" for {some(news.only_on)}", " there") if news.only_on else ("", "")
    why = f"was {FATES[news.fate]}" if news.fate else f"is {NOT_THE_PICK}"
    text = f"{news.version} {why}{where}."
    if versions := " or ".join(sorted(filter(None, news.fallbacks))):
        if_any = ", where one is offered" if None in news.fallbacks else ""
        return f"{text} The target{there} is now {versions}{if_any}."
    return f"{text} There is nothing to upgrade to{there} for now." if news.fallbacks else text


def more_urgent(addon: str, briefing: Briefing) -> str:
    return f"The {title(addon)} upgrade has become more urgent. {briefing_text(briefing)}."


def withdrawn_elsewhere(why: Reason) -> str:
    return f"{explain(why)}. This card still offers it in the regions that list it."


def snooze_over(addon: str) -> str:
    return f"The snooze is over: {addon} still waits for you."


def ready(plan: Plan, for_round: bool) -> str:
    clusters = count(len(plan.changes), "cluster")
    return f"{plan.environment} can be approved now: {_what(plan, for_round)} on {clusters}."


def voted(plan: Plan, for_round: bool) -> str:
    voters = some(vote.by.name for vote in plan.votes)
    needs = count(plan.approvals - len(plan.votes), "more approval")
    return f"{voters} approved {_what(plan, for_round)} in {plan.environment}. It needs {needs}."


def votes_lost(plans: Sequence[Plan]) -> str:
    """The plans are of one environment, and lost their votes in the same way."""
    first, addons = plans[0], some(dict.fromkeys(map(_what, plans)))
    return (
        f"The votes for {addons} in {first.environment} no longer count: "
        f"{_WHY_LOST[first.status]}. It needs approving afresh."
    )


def joined(
    addon: str,
    targets: Iterable[str],
    environment: str | None,
    upgraded: Sequence[str],
    waits: Sequence[Reason],
) -> str:
    """`upgraded` are the clusters that a control-plane upgrade has brought onto the card."""
    subject = f"{title(addon)} {some(sorted(targets))}".strip()
    still = f" It would still wait: {explain(*waits)}." if waits else ""
    if upgraded:
        return f"{subject} is now also for {some(upgraded)}, after a control-plane upgrade.{still}"
    return f"{subject} is now offered to {environment or 'more clusters'}.{still}"


def _what(plan: Plan, for_round: bool = False) -> str:
    if for_round:
        return "the round"
    return f"{'the rollback of ' if plan.rollback else ''}{title(plan.addon)}"
