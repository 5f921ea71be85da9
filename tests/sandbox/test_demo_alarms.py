import pytest

from bot.adapters.aws import Aws
from bot.config.load import loads
from sandbox.clock import MovedClock
from sandbox.demo.alarms import Alarms
from sandbox.emulator import OWN_ACCOUNT, Emulator
from sandbox.world import World


@pytest.fixture(scope="module")
def emulator():
    """Not the shared one, where other tests would meet these alarms."""
    with Emulator() as running:
        yield running


CONFIG = """
slack: {workspaces: [T0123ABCD]}
regions: [ap-south-1, eu-west-1]
accounts: [000000000000, 012345678901]
environments:
  test: {match: {names: "test-*"}, alarms: test-errors}
  live: {match: {names: "live-*"}, alarms: live-errors}
teams:
  shop: {channel: C0123ABCD, environments: {live: {alarms: checkout}}}
"""
QUIET = {"test-errors": "OK", "live-errors": "OK", "checkout": "OK"}


def test_alarms_start_quiet_and_fire_by_environment_in_every_account_and_region(emulator):
    config = loads(CONFIG)
    with World(emulator, MovedClock()) as world:
        aws = Aws(world.deployment.session, OWN_ACCOUNT)

        def states():
            replies = (
                aws.client("cloudwatch", region, account).describe_alarms()
                for account in config.accounts
                for region in config.regions
            )
            return [{a["AlarmName"]: a["StateValue"] for a in r["MetricAlarms"]} for r in replies]

        alarms = Alarms(world, config)
        assert states() == [QUIET] * 4
        alarms.fire("live")
        assert states() == [QUIET | {"live-errors": "ALARM", "checkout": "ALARM"}] * 4
        alarms.clear("live")
        assert states() == [QUIET] * 4


def test_a_region_that_aws_does_not_have_is_passed_over(emulator):
    config = loads(CONFIG.replace("ap-south-1, eu-west-1", "xx-nowhere-1, ap-south-1"))
    with World(emulator, MovedClock()) as world:
        Alarms(world, config).fire("test")
        aws = Aws(world.deployment.session, OWN_ACCOUNT)
        cloudwatch = aws.client("cloudwatch", "ap-south-1", "012345678901")
        (alarm,) = cloudwatch.describe_alarms(AlarmNames=["test-errors"])["MetricAlarms"]
    assert alarm["StateValue"] == "ALARM"
