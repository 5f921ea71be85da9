"""The demo's routes that break an add-on and fire an alarm."""

import pytest

from sandbox.services.slack.blocks import nodes
from tests.support.demo_process import APPROVER, CHANNEL, running_demo, words

pytestmark = pytest.mark.xdist_group("demo-trouble")


@pytest.fixture(scope="module")
def demo():
    with running_demo() as running:
        yield running


def installed(demo, cluster, addon):
    (found,) = (each for each in demo.state()["controls"]["installed"] if each["id"] == cluster)
    return next(each for each in found["addons"] if each["id"] == addon)


def approve_upgrade(demo, cluster, addon):
    demo.post("/demo/control", action="release", subject=addon)
    demo.ask(f"upgrade {cluster} {addon}")
    demo.post("/demo/tick")
    card, approve = next(
        (message, node)
        for message in reversed(demo.state()["messages"])
        for node in nodes(message["blocks"])
        if node.get("type") == "button" and node["text"]["text"] == "Approve dev (1)"
    )
    press = {"action_id": approve["action_id"], "value": approve["value"], "label": "Approve"}
    demo.post("/demo/press", user=APPROVER, channel=CHANNEL, ts=card["ts"], **press)
    demo.post("/demo/tick")
    return card["ts"]


def text_at(demo, ts):
    return next(words(message) for message in demo.state()["messages"] if message["ts"] == ts)


def test_a_broken_addon_is_polled_at_once_and_stays_broken_until_it_is_mended(demo):
    assert demo.post("/demo/break?cluster=prod-web&addon=coredns").status == 200
    assert "AccessDenied" in demo.ask("installed prod-web coredns")
    assert "AccessDenied" not in demo.ask("installed prod-api coredns")
    demo.post("/demo/tick?advance=7200")
    assert installed(demo, "prod-web", "coredns")["status"] == "DEGRADED"

    assert demo.post("/demo/mend?cluster=prod-web&addon=coredns").status == 200
    assert "AccessDenied" not in demo.ask("installed prod-web coredns")


def test_an_update_mends_a_broken_addon_which_can_then_be_broken_again(demo):
    before = installed(demo, "dev-data", "kube-proxy")["version"]
    demo.post("/demo/break?cluster=dev-data&addon=kube-proxy")
    approve_upgrade(demo, "dev-data", "kube-proxy")
    for _ in range(3):
        demo.post("/demo/tick?advance=300")

    after = installed(demo, "dev-data", "kube-proxy")
    assert (after["status"], after["version"] != before) == ("ACTIVE", True)
    demo.post("/demo/break?cluster=dev-data&addon=kube-proxy")
    assert installed(demo, "dev-data", "kube-proxy") == after | {"status": "DEGRADED"}
    demo.post("/demo/mend?cluster=dev-data&addon=kube-proxy")


def test_an_upgrade_waits_while_its_environments_alarm_fires(demo):
    assert demo.post("/demo/fire-alarm?environment=dev").status == 200
    assert {each["id"]: each["firing"] for each in demo.state()["alarms"]} == {
        "dev": True,
        "prod": False,
    }
    before = installed(demo, "dev-web", "aws-ebs-csi-driver")
    card = approve_upgrade(demo, "dev-web", "aws-ebs-csi-driver")
    demo.post("/demo/tick?advance=300")
    assert "dev-dns-errors" in text_at(demo, card)
    assert installed(demo, "dev-web", "aws-ebs-csi-driver") == before

    assert demo.post("/demo/clear-alarm?environment=dev").status == 200
    for _ in range(2):
        demo.post("/demo/tick?advance=300")
    assert installed(demo, "dev-web", "aws-ebs-csi-driver")["version"] != before["version"]


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ("break?cluster=dev-web", "needs one addon"),
        ("break?cluster=dev-web&cluster=dev-data&addon=coredns", "needs one cluster"),
        ("break?cluster=nowhere&addon=coredns", "no cluster 'nowhere'"),
        ("mend?cluster=staging-web&addon=coredns", "with an EKS add-on 'coredns'"),
        ("fire-alarm", "needs one environment"),
        ("clear-alarm?environment=staging", "no environment 'staging' with an alarm"),
    ],
)
def test_a_bad_request_gets_a_400_that_names_the_cause(demo, route, cause):
    reply = demo.post(f"/demo/{route}")
    assert reply.status == 400
    assert cause in reply.json()["error"]
