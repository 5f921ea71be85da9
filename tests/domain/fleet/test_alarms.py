import pytest

from bot.domain.fleet.alarms import Alarm, AlarmState, after_poll, are_quiet
from tests.domain.rollout.samples import HOUR, NOW

OK, FIRING, NO_DATA = AlarmState.OK, AlarmState.FIRING, AlarmState.NO_DATA


@pytest.mark.parametrize(
    ("states", "silent_hour"),
    [
        ([OK, OK], 1),
        ([OK, FIRING, FIRING], 0),
        ([OK, NO_DATA, FIRING], 1),
        ([OK, None, FIRING], 0),
        ([FIRING, OK, FIRING], 1),
        ([FIRING, FIRING], None),
        ([OK, None], 0),
    ],
)
def test_an_alarm_remembers_the_last_poll_that_found_it_not_firing(states, silent_hour):
    known = {}
    for hour, state in enumerate(states):
        known = after_poll(known, ["dns"], {"dns": state} if state else {}, NOW + hour * HOUR)

    silent_at = None if silent_hour is None else NOW + silent_hour * HOUR
    assert known == {"dns": Alarm(states[-1], silent_at)}


def test_an_alarm_that_is_no_longer_configured_is_forgotten():
    assert after_poll({"dns": Alarm(FIRING)}, [], {"dns": FIRING}, NOW) == {}


@pytest.mark.parametrize(
    ("states", "quiet"),
    [
        ([], True),
        ([OK, OK], True),
        ([OK, NO_DATA], None),
        ([OK, None], None),
        ([None, FIRING], False),
    ],
)
def test_only_ok_is_quiet_and_only_firing_is_not(states, quiet):
    assert are_quiet(map(Alarm, states)) is quiet
