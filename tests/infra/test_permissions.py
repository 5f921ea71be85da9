"""The calls of end-to-end journeys, held against the policies: none missing and none unused."""

import pytest

from bot.domain.rollout.plans import Plan
from infra.permissions import NEEDS, SERVICES
from sandbox.emulator import OWN_ACCOUNT
from sandbox.services.server import Response, Server
from tests.infra.configs import CONFIGS
from tests.infra.journey import record_journey
from tests.infra.member import MEMBER, member_roles
from tests.infra.recorder import Recorder
from tests.infra.template import FUNCTIONS, covers, grants, statements
from tests.support.bot import DNS_NEXT

pytestmark = pytest.mark.xdist_group("infra")

READER = f"arn:aws:iam::{MEMBER}:role/eksbot-reader"
WRITER = f"arn:aws:iam::{MEMBER}:role/eksbot-writer"
HOME_WRITER = f"arn:aws:iam::{OWN_ACCOUNT}:role/eksbot-writer"
CALLERS = (*FUNCTIONS, READER, WRITER, HOME_WRITER)

# What AWS checks although our code makes no such call.
WITHOUT_A_CALL = {
    "iam:PassRole",  # Its patterns are many, and test_addon_roles.py has a name for each.
    *("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"),  # The event source.
    *("logs:CreateLogStream", "logs:PutLogEvents"),  # Lambda itself.
}


@pytest.fixture(scope="module")
def journey():
    """In memory. conformance/test_iam.py records the same journey over HTTP."""
    return record_journey()


@pytest.fixture(scope="module")
def granted(full):
    roles = member_roles(EnableWriter="true")
    return {function: full.grants(function) for function in FUNCTIONS} | {
        READER: grants(statements(roles["eksbot-reader"])),
        WRITER: grants(statements(roles["eksbot-writer"])),
        HOME_WRITER: grants(statements(full["WriterRole"])),
    }


def missing(calls, granted):
    return sorted(call for call in calls if not any(covers(grant, call) for grant in granted))


def test_every_caller_is_a_role_that_exists(journey):
    assert {call.caller for call in journey.calls} == set(CALLERS)


@pytest.mark.parametrize("caller", CALLERS)
def test_every_call_is_permitted(journey, granted, caller):
    assert missing(journey.by(caller), granted[caller]) == []


@pytest.mark.parametrize("caller", CALLERS)
def test_every_permission_is_used(journey, granted, caller):
    calls = journey.by(caller)
    unused = {grant for grant in granted[caller] if not any(covers(grant, c) for c in calls)}
    # Which listed account is our own is not known at synth, and there no reader is assumed.
    unused -= {("sts:AssumeRole", READER.replace(MEMBER, OWN_ACCOUNT))}
    assert sorted(grant for grant in unused if grant[0] not in WITHOUT_A_CALL) == []


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_may_write_to_no_partition_that_it_leaves_alone(journey, function):
    puts = [c for c in journey.calls if (c.caller, c.action) == (function, "dynamodb:PutItem")]
    written = {partition for call in puts for partition in call.partitions}
    # The partition with a function's own name is written only when some of its work fails.
    assert set(NEEDS[function].writes) - written <= {function}


@pytest.mark.parametrize(
    ("partition", "action", "functions"),
    [
        ("controls", "PutItem", {"notifier", "upgrader", "slack"}),
        ("controls", "DeleteItem", {"notifier"}),
        ("fleet", "PutItem", {"poller", "notifier"}),  # The migration's marker is there.
        ("fleet", "DeleteItem", {"poller"}),
    ],
)
def test_only_these_functions_may_change_the_inventory_or_the_blocks_freezes_and_holds(
    full, partition, action, functions
):
    assert {f for f in FUNCTIONS if full.may(f, action, partition)} == functions


def test_the_bundle_keeps_the_model_of_each_service_that_is_called(journey):
    called = {call.action.partition(":")[0] for call in journey.calls}
    assert called - {"iam"} | {"organizations"} == set(SERVICES)


@pytest.mark.emulator
def test_an_organization_is_listed_and_written_to_under_the_plans_name(bot, organization):
    recorder = Recorder(bot)
    # The emulator's accounts have no `State`.
    listing = Response.json({"Accounts": [{"Id": MEMBER, "State": "ACTIVE"}]})
    bot.deployment.endpoints["organizations"] = bot.enter_context(Server(lambda _: listing)).url
    bot.cluster("prod-eu", account=MEMBER)
    bot.start(**CONFIGS["organization"])
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve prod")
    [plan] = bot.store.all(Plan)
    assert recorder.session_names == {(READER, "eksbot"), (WRITER, f"eksbot-{plan.id}")}
    assert ("organizations:ListAccounts", "*") in recorder.by("poller")
    for function in FUNCTIONS:
        assert missing(recorder.by(function), organization.grants(function)) == []


def test_advisories_off_takes_their_permissions_away(synth, least):
    off, on = (
        {action for action, _ in each.grants("poller")} for each in (synth("notify-only"), least)
    )
    assert on - off == {
        "ecr:BatchGetImage",
        "ecr:GetDownloadUrlForLayer",
        "eks:DescribeAddonConfiguration",
    }
