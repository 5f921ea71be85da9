"""The blocks on a card, copied as Slack shows them. The first is run with the real AWS CLI."""

import html
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import hcl2
import pytest
import yaml

from bot.domain.news.offers import Offer
from bot.slack.views.commands import command_items
from sandbox.clock import MovedClock
from sandbox.services.eks import SimEks
from sandbox.services.server import Server
from tests.support.bot import CNI, DNS, DNS_LATER

ARN = "arn:aws:eks:eu-west-1:000000000000:cluster/1e3"
ROLE = "arn:aws:iam::000000000000:role/service-role/cni"


def entry(**facts):
    return Offer(ARN, CNI[0], CNI[2], path=tuple(CNI[1:3]), **facts)


def copied(entry):
    """Each tool's code block, or None where it has none."""
    [blocks] = command_items("vpc-cni", [entry])
    texts = (html.unescape(block["text"]["text"]) for block in blocks)
    found = (re.search(r"```\n(.*)\n```", text, re.S) for text in texts)
    return dict(zip(("aws", "eksctl", "terraform"), (m and m[1] for m in found), strict=True))


@pytest.fixture
def eks():
    clock = MovedClock(datetime(2026, 3, 2, tzinfo=UTC))
    eks = SimEks(clock.now)
    # An update is still running when it is first asked about. A creation has ended.
    eks.fault = lambda call: clock.advance(90 if call.operation == "CreateAddon" else 60)
    for version in CNI:
        eks.release("vpc-cni", version, ["1.33"])
    return eks


@pytest.fixture
def cluster(eks):
    return eks.add_cluster("1e3", region="eu-west-1")


@pytest.fixture
def paste(eks, tmp_path):
    (tmp_path / "sleep").symlink_to(shutil.which("true"))
    path = os.pathsep.join(map(str, (tmp_path, Path(sys.executable).parent, os.defpath)))

    def run(block):
        """Returns what the terminal shows. The shell that it was pasted into must survive."""
        settings = {"PATH": path, "AWS_ENDPOINT_URL": server.url, "HOME": str(tmp_path)}
        shown = subprocess.run(
            ["sh"],
            input=f'{block}\necho "status $?"\n',
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=True,
        )
        return shown.stdout

    with Server(eks.handle) as server:
        yield run


@pytest.mark.slow
def test_the_script_takes_each_step_in_turn_and_keeps_the_role(eks, cluster, paste):
    addon = cluster.install("vpc-cni", CNI[0], role=ROLE)

    assert paste(copied(entry(role=ROLE))["aws"]).endswith("Done\nstatus 0\n")

    assert [(u.version, u.body["resolveConflicts"]) for u in eks.updates] == [
        (CNI[1], "PRESERVE"),
        (CNI[2], "PRESERVE"),
    ]
    assert (addon.version, addon.role, addon.status) == (CNI[2], ROLE, "ACTIVE")


@pytest.mark.slow
def test_the_script_stops_at_an_update_that_fails(eks, cluster, paste):
    cluster.install("vpc-cni", CNI[0]).outcomes = ["fail"]

    assert paste(copied(entry())["aws"]).endswith("is Failed, not Successful\nstatus 1\n")

    assert eks.count("UpdateAddon") == 1


@pytest.mark.parametrize(
    ("account", "version", "role", "cause"),
    [
        ("111122223333", CNI[0], None, "the cluster"),
        ("000000000000", CNI[2], None, "the version"),
        ("000000000000", CNI[0], ROLE, "the role"),
    ],
)
@pytest.mark.slow
def test_the_script_changes_nothing_that_is_not_as_the_card_showed(
    eks, paste, account, version, role, cause
):
    eks.account_of = lambda key: account
    eks.add_cluster("1e3", account=account, region="eu-west-1").install(
        "vpc-cni", version, role=role
    )

    assert paste(copied(entry())["aws"]).startswith(f"Stopped: {cause} is ")

    assert eks.count("UpdateAddon") == 0


@pytest.mark.parametrize(("edited", "ends_on"), [(set(), CNI[1]), ({"vpc-cni"}, CNI[0])])
@pytest.mark.slow
def test_the_script_adopts_with_the_role_that_is_filled_in_and_stops_on_a_conflict(
    cluster, paste, edited, ends_on
):
    cluster.edited = edited
    adoption = Offer(ARN, "v1.19.6", CNI[1], path=(CNI[1],), managed=False, adopt_at=CNI[0])

    shown = paste(copied(adoption)["aws"].replace("role=''", f"role={ROLE}"))

    assert (cluster.addons["vpc-cni"].version, cluster.addons["vpc-cni"].role) == (ends_on, ROLE)
    assert shown.endswith("status 0\n") == (not edited)


def test_eksctl_gets_a_config_file_for_the_next_step_that_preserves_edits():
    command, *config, end = copied(entry())["eksctl"].splitlines()

    assert command.endswith(f"-f - <<'{end}'")
    assert yaml.safe_load("\n".join(config)) == {
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": "1e3", "region": "eu-west-1"},
        "addons": [{"name": "vpc-cni", "version": CNI[1], "resolveConflicts": "preserve"}],
    }


def test_terraform_gets_attributes_that_overwrite_nothing():
    def attributes(entry):
        return {k: v.strip('"') for k, v in hcl2.loads(copied(entry)["terraform"]).items()}

    updating = {"addon_version": CNI[1], "resolve_conflicts_on_update": "PRESERVE"}
    assert attributes(entry()) == updating
    assert attributes(entry(managed=False, adopt_at=CNI[0])) == updating | {
        "addon_version": CNI[0],
        "resolve_conflicts_on_create": "NONE",
    }


@pytest.mark.parametrize(
    "facts", [{"managed": False}, {"pod_identity": True}, {"longer_build": f"{CNI[1]}0"}]
)
def test_eksctl_is_left_out_where_it_is_not_safe(facts):
    assert copied(entry(**facts))["eksctl"] is None


def test_a_card_learns_from_eks_where_eksctl_is_not_safe(bot):
    bot.cluster("prod-a").addons["vpc-cni"].pod_identity = ["arn:association"]
    bot.eks.clusters[0].install("coredns", "v1.12.3-eksbuild.1")
    bot.start()
    bot.release("vpc-cni", CNI[1])
    with_pod_identity = bot.commands()
    bot.release("coredns", DNS_LATER)
    assert "eksctl update addon" in bot.commands()

    bot.say(f"upgrade prod-a coredns {DNS}")

    assert "pod identities" in with_pod_identity
    assert f"could install {DNS_LATER}" in bot.commands()
    assert "eksctl update addon" not in with_pod_identity + bot.commands()
