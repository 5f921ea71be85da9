"""Each function's timeout, memory and schedule, which the benchmarks hold it to."""

from datetime import timedelta

from bot.app import timing
from bot.domain.fleet.snapshot import POLL_INTERVAL

TIMEOUTS: dict[str, timedelta] = {
    "poller": timing.POLLER_TIMEOUT,
    "notifier": timing.NOTIFIER_TIMEOUT,
    "upgrader": timing.UPGRADER_TIMEOUT,
    "slack": timing.SLACK_TIMEOUT,
}
A_WHOLE_CPU = 1769  # Megabytes. With fewer, a function gets that share of a CPU.
# A cold start must fit in Slack's 3 seconds.
MEGABYTES = {"poller": 512, "notifier": 512, "upgrader": 512, "slack": A_WHOLE_CPU}
SCHEDULES = {
    "poller": POLL_INTERVAL,
    # It ticks even with `apply: off`: it also retries owed messages and voids old plans.
    "upgrader": timedelta(minutes=1),
    # To keep it warm. It keeps its secret for a minute, so a slower schedule would let that expire.
    "slack": timedelta(minutes=1),
}
