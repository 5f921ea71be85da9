"""How `/eks status` names something that eksbot could not do."""

from collections.abc import Callable

from bot.app.records.failures import Failure, Work
from bot.app.wording.phrases import moment
from bot.app.wording.unread import why_text

_WHAT = {
    Work.ITEM: "The stored item {name} cannot be read",
    Work.PLAN: "The plan {name} for {team} is stuck",
    Work.CARDS: "The {name} cards for {team} are not being updated",
    Work.MESSAGE: "The message {name} for {team} cannot be sent",
    Work.DIGEST: "The digest, health and outage messages for {team} are held up",
    Work.ALERTS: "The image and readiness alerts for {team} are held up",
    Work.CALLS: "The calls about trouble for {team} are held up",
    Work.ARCHIVE: "The card or plan {name} for {team} cannot be archived",
    Work.CLUSTERS: "There are too many clusters",
    Work.STAGE: "The {name} stage fails for all teams",
}


def failure_text(
    failure: Failure, quote: Callable[[str], str], as_code: Callable[[str], str]
) -> str:
    """`quote` makes other people's text safe to show, and `as_code` marks up the work's name."""
    what = _WHAT[failure.work].format(name=as_code(failure.name), team=quote(failure.team))
    return f"{what}, since {moment(failure.since)}: {quote(why_text(failure.cause))}"
