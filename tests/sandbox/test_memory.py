"""The in-memory AWS beside the real SDK and the emulator, in what the port contracts leave out."""

import pytest
from botocore.exceptions import ParamValidationError

from bot.adapters.aws import Aws
from bot.adapters.eks.client import EksApi
from bot.app.ports import Rejected, Unavailable
from bot.domain.fleet.alarms import AlarmState
from bot.domain.fleet.clusters import Scope
from sandbox.emulator import OWN_ACCOUNT
from sandbox.memory.aws import MemoryAws
from tests.support.bot import DNS_NEXT, MINORS

HOME, AWAY = Scope(OWN_ACCOUNT, "us-east-1"), Scope("111122223333", "us-east-1")


@pytest.fixture
def eks(bot, either_aws, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)
    return EksApi(Aws(bot.deployment.new_session(), OWN_ACCOUNT))


def test_an_alarm_takes_each_state_until_it_is_deleted(bot, eks):
    for state in AlarmState:
        bot.set_alarm("errors", state.value)
        assert eks.alarms(HOME, ["errors", "another"]) == {"errors": state}

    bot.set_alarm("errors", None)

    assert eks.alarms(HOME, ["errors"]) == {}


def test_a_role_sees_the_alarms_and_clusters_of_its_own_account(bot, eks):
    bot.set_alarm("errors", "OK", AWAY.account)
    bot.cluster("prod-away", account=AWAY.account)

    assert (eks.alarms(HOME, ["errors"]), eks.clusters(HOME)) == ({}, [])
    assert list(eks.alarms(AWAY, ["errors"])) == ["errors"]
    assert [cluster.name for cluster in eks.clusters(AWAY)] == ["prod-away"]


@pytest.mark.parametrize(
    ("fault", "attempts"), [("throttle", 5), ("500", 5), ("hang-up", 5), ("denied", 1)]
)
def test_only_a_passing_fault_is_tried_again(bot, eks, fault, attempts):
    bot.eks.fail("ListClusters", fault, times=None)

    with pytest.raises(Unavailable):
        eks.clusters(HOME)

    assert bot.eks.count("ListClusters") == attempts


def test_a_refusal_says_whether_it_followed_a_resend(bot, eks):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    update = (bot.cluster("prod-eu").arn, "coredns", DNS_NEXT, None, "token")

    bot.eks.fail("UpdateAddon", "denied")
    with pytest.raises(Rejected):
        eks.start_update(*update)

    bot.eks.fail("UpdateAddon", "500")
    bot.eks.fail("UpdateAddon", "denied")
    with pytest.raises(Unavailable):
        eks.start_update(*update)


def test_parameters_that_the_sdk_would_refuse_are_refused(bot, either_aws):
    with pytest.raises(ParamValidationError):
        bot.deployment.session.client("dynamodb").transact_write_items(TransactItems=[])


def test_a_fifo_queue_drops_a_repeated_id(bot, either_aws):
    sqs, url = bot.deployment.sqs, bot.deployment.queues["upgrader"]
    for body, repeats in (("first", "a"), ("dropped", "a"), ("second", "b")):
        entry = {"MessageBody": body, "MessageGroupId": body, "MessageDeduplicationId": repeats}
        sqs.send_message_batch(QueueUrl=url, Entries=[{"Id": "0", **entry}])

    received = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]

    assert [message["Body"] for message in received] == ["first", "second"]


def test_an_expression_that_is_not_simulated_fails_loudly():
    dynamodb = MemoryAws().session({}).client("dynamodb")

    with pytest.raises(NotImplementedError, match="contains"):
        dynamodb.put_item(
            TableName="table",
            Item={"pk": {"S": "a"}, "sk": {"S": "b"}},
            ConditionExpression="contains(sk, :part)",
            ExpressionAttributeValues={":part": {"S": "b"}},
        )
