import pytest

from bot.adapters.aws import Aws
from bot.adapters.eks.client import EksApi
from bot.domain.fleet.alarms import AlarmState
from bot.domain.fleet.clusters import Scope
from sandbox.services.server import Response, Server
from sandbox.session import LoopbackSession

SCOPE = Scope("000000000000", "us-east-1")
ALARMS = {
    "errors": ("MetricAlarm", "OK"),
    "service": ("CompositeAlarm", "INSUFFICIENT_DATA"),
    "servfail": ("LogAlarm", "ALARM"),
}


@pytest.fixture
def asked():
    return []


@pytest.fixture
def eks(asked):
    def describe_alarms(request):
        """CloudWatch returns only the types that are asked for."""
        names, types = request.json()["AlarmNames"], request.json()["AlarmTypes"]
        asked.extend(types)
        reply = {f"{kind}s": [] for kind in types}
        for name, (kind, state) in ALARMS.items():
            if name in names and kind in types:
                reply[f"{kind}s"].append({"AlarmName": name, "StateValue": state})
        return Response.json(reply)

    with Server(describe_alarms) as server:
        yield EksApi(Aws(LoopbackSession(server.url), SCOPE.account))


def test_an_alarm_of_each_type_is_found(eks):
    assert eks.alarms(SCOPE, [*ALARMS, "deleted"]) == {
        "errors": AlarmState.OK,
        "service": AlarmState.NO_DATA,
        "servfail": AlarmState.FIRING,
    }


def test_log_alarms_are_not_asked_for_where_every_name_was_found(eks, asked):
    assert set(eks.alarms(SCOPE, ["errors", "service"])) == {"errors", "service"}
    assert "LogAlarm" not in asked
