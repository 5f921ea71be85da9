"""The words for what a version did to a cluster, and for how that cluster is now."""

from collections.abc import Callable

from bot.app.wording.phrases import span
from bot.app.wording.reasons import health_of
from bot.domain.fleet.holds import Cause, Incident
from bot.domain.rollout.track_record import Casualty, Condition

HAPPENED = {
    Cause.FAILED: "failed",
    Cause.UNHEALTHY: "turned unhealthy",
    Cause.ALARM: "was followed by an alarm",
    Cause.ROLLBACK_ASKED: "was to be rolled back",
    Cause.ROLLBACK_APPROVED: "had its rollback approved",
    Cause.WENT_BACK: "was rolled back outside eksbot",
}
NEVER_LIFTS = (
    "A hold never lifts. A new approval, given with the hold on the card, goes on despite it."
)
CHANGE_IT_AT_THE_SOURCE = "If Terraform or CloudFormation did it, change the version there"
NOT_READ_YET = "it is not read yet"

_INCIDENTS = {
    Cause.FAILED: "{addon} failed on {where}, {after} its update to {version} began",
    Cause.UNHEALTHY: "{addon} turned unhealthy on {where}, {after} {version}",
    Cause.ALARM: "An alarm fired on {where}, {after} {addon} {version}",
    Cause.ROLLBACK_ASKED: "{by} asked to roll back {addon} {version} on {where}",
    Cause.ROLLBACK_APPROVED: "A rollback of {addon} {version} was approved for {where}",
    Cause.WENT_BACK: "{addon} {version} was rolled back on {where}, outside eksbot",
}

Markup = Callable[[str | None], str]


def incident(lead: Incident, addon: str, version: str, where: str, by: str) -> str:
    """The names come with any markup that they need."""
    after = f"{span(lead.at - lead.changed_at)} after" if lead.changed_at else "after"
    names = {"addon": addon, "version": version, "where": where, "by": by}
    return _INCIDENTS[lead.cause].format(**names, after=after)


def no_way_back(where: str) -> str:
    return f"No way back on {where}: the earlier version is blocked, withdrawn or not known"


def state_now(
    casualty: Casualty, version: str, quote: Callable[[str], str], code: Markup
) -> str | None:
    """None for a cluster that is still in trouble on the version."""
    installed = casualty.installed
    if casualty.incident.is_hidden:
        return "it has not healed" if casualty.is_unhealed else "it is not in trouble"
    if casualty.condition is Condition.GONE:
        return "it is no longer there"
    if casualty.condition is Condition.UNSEEN or not installed:
        return "its health is not known now"
    health = "healthy" if installed.healthy else quote(health_of(installed))
    if casualty.condition is Condition.WELL:
        return (
            f"it has healed, and is {health}" if casualty.incident.is_fault else f"it is {health}"
        )
    if installed.version != version:
        return f"it is on {code(installed.version)}, {health}"
    return None


def in_a_word(casualty: Casualty, code: Markup) -> str:
    if casualty.condition is Condition.HIDDEN:
        return "not in trouble now"
    if casualty.condition is Condition.OFF_IT and casualty.installed:
        return f"now on {code(casualty.installed.version)}"
    if not casualty.incident.is_fault and casualty.condition is not Condition.GONE:
        return "still on it"
    words = {
        Condition.ILL: "not healed",
        Condition.WELL: "since healed",
        Condition.GONE: "now gone",
    }
    return words.get(casualty.condition, "not seen since")
