"""The `slack` function, in a process whose wall clock the benchmark sets. It runs in the bundle."""

from datetime import UTC, datetime
from typing import Any

import time_machine

from lambdas import slack
from lambdas.wiring import Event

# Every library in the process sees this time, which runs on from wherever it is set.
_clock = time_machine.travel(datetime.now(UTC)).start()


def handler(event: Event, context: Any) -> Event:
    if "set_clock" in event:
        _clock.move_to(event["set_clock"])
        return {}
    return slack.handler(event, context)
