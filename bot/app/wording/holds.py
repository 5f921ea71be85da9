"""The words for what a version did to a cluster."""

from bot.domain.fleet.holds import Cause

HAPPENED = {
    Cause.FAILED: "failed",
    Cause.UNHEALTHY: "turned unhealthy",
    Cause.ALARM: "was followed by an alarm",
    Cause.ROLLBACK_ASKED: "was to be rolled back",
    Cause.ROLLBACK_APPROVED: "had its rollback approved",
    Cause.WENT_BACK: "was rolled back outside eksbot",
}
