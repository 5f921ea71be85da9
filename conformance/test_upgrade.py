"""This checkout, deployed by the real CDK CLI over the stack of the first release."""

import subprocess
from copy import deepcopy
from types import SimpleNamespace

import pytest
import yaml

from conformance.account import CHECKOUT, Account, eventually
from tests.support.bot import ANA, BEN, CHANNEL, DNS_NEXT, buttons, environment, team, text_of

RELEASE = "2445a41"


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    released = tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
    with Account(tmp_path_factory.mktemp("team")) as account:
        account.release = released
        account.init()
        account.amend("cdk.json")
        file = account.folder / "eksbot.yaml"
        upgrades = {
            "environments": {"prod": environment("prod", approvals=2)},
            "teams": {"platform": team()},
        }
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | upgrades))
        # The bootstrap has synthesized the app already.
        account.run("npx aws-cdk bootstrap && npx aws-cdk deploy --app cdk.out")
        account.set_up()
        yield account


@pytest.fixture(scope="module")
def before(account):
    """What the release had made, with one of two approvals given. Then the upgrade is deployed."""
    eventually(account.knows_the_target)
    account.command("upgrade prod coredns")
    account.press(eventually(lambda: card(account)), "Approve", ANA)
    eventually(lambda: f"<@{ANA}>" in text_of(card(account)).partition("prod (1)")[2])
    seen = snapshot(account)
    seen.card = deepcopy(card(account))
    account.release = CHECKOUT
    account.run("npx aws-cdk deploy")
    eventually(account.knows_the_target)  # Until the table is migrated, it asks people to wait.
    return seen


def card(account):
    messages = account.slack.messages(CHANNEL)
    return next((m for m in messages if any("Approve" in label for label in buttons(m))), None)


def snapshot(account):
    outputs = account.outputs
    secret = account.client("secretsmanager").get_secret_value(SecretId=outputs["SlackSecretArn"])
    table = account.client("dynamodb").describe_table(TableName=outputs["TableName"])["Table"]
    functions = account.client("lambda").list_functions()["Functions"]
    return SimpleNamespace(
        outputs=outputs,
        secret=secret["SecretString"],
        table=table["TableId"],
        code={function["CodeSha256"] for function in functions},
    )


def test_the_table_the_secret_and_the_url_are_kept(account, before):
    after = snapshot(account)

    assert account.stack["StackStatus"] == "UPDATE_COMPLETE"
    assert after.code.isdisjoint(before.code)
    assert (after.outputs, after.secret, after.table) == (
        before.outputs,
        before.secret,
        before.table,
    )
    assert account.knows_the_target()


def test_the_open_approval_needs_only_its_second_vote(account, before):
    assert account.eks.updates == []

    account.press(before.card, "Approve", BEN)

    [update] = eventually(lambda: account.eks.updates)
    assert (update.cluster.name, update.version) == ("prod-eu", DNS_NEXT)
    assert account.failed_checks() == []
