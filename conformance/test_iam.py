"""The synthesized policies and the member roles, judged by an offline IAM evaluator."""

import pytest

from conformance.iam import Policies, role_arn
from sandbox.emulator import OWN_ACCOUNT, Emulator
from tests.infra.configs import KEY
from tests.infra.journey import record_journey
from tests.infra.member import MEMBER, member_roles
from tests.infra.template import FUNCTIONS

READER, WRITER = role_arn("eksbot-reader", MEMBER), role_arn("eksbot-writer", MEMBER)
HOME_WRITER, ADMIN = role_arn("eksbot-writer"), role_arn("Administrator")
CLOUDFORMATION = role_arn(f"cdk-hnb659fds-cfn-exec-role-{OWN_ACCOUNT}-us-east-1")
WORKERS = ("poller", "notifier", "upgrader")
QUEUES = dict(zip(WORKERS, ("PollJobsQueue", "NotifyJobsQueue", "UpgradeJobsQueue"), strict=True))
TO_EKS = {"iam:PassedToService": "eks.amazonaws.com"}
CHANGES = ("PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem")
DENIED = ("ImplicitlyDenied", "ExplicitlyDenied")


def addon(cluster="prod-eu", account=MEMBER):
    return f"arn:aws:eks:eu-west-1:{account}:addon/{cluster}/coredns/0ac2f3a1-7b1e-5d4c"


def on_table(caller, action, *partitions):
    keys = {"dynamodb:LeadingKeys": list(partitions)} if partitions else {}
    return caller, f"dynamodb:{action}", "StoreTable", keys


def request_for(call):
    context = {"dynamodb:LeadingKeys": list(call.partitions)} if call.partitions else {}
    context |= TO_EKS if call.action == "iam:PassRole" else {}
    return call.caller, call.action, call.resource, context


def misjudged(policies, requests, expected):
    verdicts = zip(requests, policies.verdicts(requests), strict=True)
    return [(request, verdict) for request, verdict in verdicts if verdict not in expected]


FORBIDDEN = {
    "the poller forges an approval or a card": [
        *(on_table("poller", "PutItem", p) for p in ("plans", "cards", "upgrades", "outbox")),
        on_table("poller", "PutItem", "fleet", "plans"),
        on_table("poller", "DeleteItem", "plans"),
        ("poller", "sqs:SendMessage", "UpgradeJobsQueue", {}),
    ],
    "the poller erases a block, a freeze or a hold": [
        on_table("poller", action, *partitions)
        for action in CHANGES
        for partitions in (["controls"], ["fleet", "controls"], ["archive#controls"])
    ],
    "the upgrader or the slack function falsifies the inventory": [
        on_table(caller, action, *partitions)
        for caller in ("upgrader", "slack")
        for action in CHANGES
        for partitions in (["fleet"], ["controls", "fleet"])
    ],
    "the notifier deletes from the inventory": [on_table("notifier", "DeleteItem", "fleet")],
    "the upgrader or the slack function deletes a hold": [
        on_table(caller, "DeleteItem", "controls") for caller in ("upgrader", "slack")
    ],
    "the upgrader or the slack function writes a message": [
        on_table(caller, "PutItem", "outbox") for caller in ("upgrader", "slack")
    ],
    "anyone deletes or updates an audit entry": [
        on_table(caller, action, "audit")
        for caller in (*FUNCTIONS, ADMIN)
        for action in ("DeleteItem", "UpdateItem", "BatchWriteItem", "PartiQLDelete")
    ],
    "a worker learns the keys of the audit log": [
        *(
            on_table(caller, action, "audit")
            for caller in WORKERS
            for action in ("Query", "GetItem")
        ),
        *(on_table(caller, "Scan") for caller in FUNCTIONS),
    ],
    "anyone but CloudFormation deletes the table": [
        on_table(caller, "DeleteTable") for caller in (*FUNCTIONS, ADMIN)
    ],
    "a function reads a secret that is not its own": [
        (caller, "secretsmanager:GetSecretValue", secret, {})
        for secret, callers in {
            "SecretsSlack": ("poller", "upgrader"),
            "SecretsGitHub": ("poller", "notifier", "slack"),
        }.items()
        for caller in callers
    ],
    "a function but the poller pulls an image": [
        (
            caller,
            "ecr:BatchGetImage",
            "arn:aws:ecr:us-east-1:602401143452:repository/eks/coredns",
            {},
        )
        for caller in ("notifier", "upgrader", "slack")
    ],
    "a function changes a secret": [
        (caller, "secretsmanager:PutSecretValue", "SecretsSlack", {}) for caller in FUNCTIONS
    ],
    "anyone but the upgrader assumes a writer": [
        (caller, "sts:AssumeRole", role, {})
        for caller in ("poller", "notifier", "slack", ADMIN, role_arn("eksbot-upgrader", "9" * 12))
        for role in (WRITER, HOME_WRITER)
    ],
    "the slack function reaches EKS": [
        ("slack", "sts:AssumeRole", READER, {}),
        ("slack", "eks:DescribeAddon", addon(account=OWN_ACCOUNT), {}),
    ],
    "an add-on is updated without the writer": [
        *((caller, "eks:UpdateAddon", addon(account=OWN_ACCOUNT), {}) for caller in FUNCTIONS),
        (READER, "eks:UpdateAddon", addon(), {}),
    ],
    "a writer does more than update its own account's add-ons": [
        (WRITER, "eks:DeleteAddon", addon(), {}),
        (WRITER, "eks:UpdateClusterVersion", f"arn:aws:eks:eu-west-1:{MEMBER}:cluster/prod-eu", {}),
        (WRITER, "eks:UpdateAddon", addon(account=OWN_ACCOUNT), {}),
    ],
    "a writer passes another role, or to another service": [
        (WRITER, "iam:PassRole", role_arn("Administrator", MEMBER), TO_EKS),
        (
            WRITER,
            "iam:PassRole",
            role_arn("AmazonEKSVPCCNIRole", MEMBER),
            {"iam:PassedToService": "ec2.amazonaws.com"},
        ),
    ],
}


@pytest.fixture(scope="module")
def policies(full):
    return Policies(full, member_roles(EnableWriter="true"))


def test_every_recorded_call_is_allowed(policies):
    with Emulator() as emulator:
        calls = record_journey(emulator).calls

    assert {call.caller for call in calls} == {*FUNCTIONS, READER, WRITER, HOME_WRITER}
    assert {"eks:UpdateAddon", "iam:PassRole"} <= {call.action for call in calls}
    assert misjudged(policies, list(map(request_for, calls)), ["Allowed"]) == []


def test_what_aws_does_in_a_functions_name_is_allowed(policies):
    streams = f"arn:aws:logs:us-east-1:{OWN_ACCOUNT}:log-group:/eksbot/{{}}:log-stream:2026/1a2b"
    requests = [
        *((caller, "logs:PutLogEvents", streams.format(caller), {}) for caller in FUNCTIONS),
        *((caller, "sqs:ReceiveMessage", queue, {}) for caller, queue in QUEUES.items()),
        on_table(CLOUDFORMATION, "DeleteTable"),
    ]
    assert misjudged(policies, requests, ["Allowed"]) == []


@pytest.mark.parametrize("deed", FORBIDDEN)
def test_it_is_denied_that(policies, deed):
    assert misjudged(policies, FORBIDDEN[deed], DENIED) == []


def test_a_locked_down_install_allows_only_what_its_settings_name(organization):
    limited = member_roles(EnableWriter="true", WriterClusters="dev-*,prod-eu")
    ours = {"aws:PrincipalOrgID": "o-ours", "aws:ResourceOrgID": "o-ours"}
    code = {"lambda:SourceFunctionArn": f"arn:aws:lambda:us-east-1:{OWN_ACCOUNT}:function:any"}
    allowed = [
        (WRITER, "eks:UpdateAddon", addon("dev-1"), {}),
        (HOME_WRITER, "eks:UpdateAddon", addon("prod-eu", OWN_ACCOUNT), {}),
        ("upgrader", "sts:AssumeRole", WRITER, ours),
        ("poller", "organizations:ListAccounts", "*", {}),
        ("slack", "ec2:DescribeNetworkInterfaces", "*", {}),
        ("slack", "kms:Decrypt", KEY, {"kms:ViaService": "sqs.us-east-1.amazonaws.com"}),
    ]
    denied = [
        (WRITER, "eks:UpdateAddon", addon("prod-eu-2"), {}),
        (HOME_WRITER, "eks:UpdateAddon", addon("prod-us", OWN_ACCOUNT), {}),
        ("upgrader", "sts:AssumeRole", WRITER, ours | {"aws:ResourceOrgID": "o-theirs"}),
        ("slack", "ec2:DescribeNetworkInterfaces", "*", code),
        ("slack", "kms:Decrypt", KEY, {}),
    ]
    policies = Policies(organization, limited)
    assert misjudged(policies, allowed, ["Allowed"]) == []
    assert misjudged(policies, denied, DENIED) == []
