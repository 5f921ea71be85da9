"""`ready` says of an add-on what `addons` says."""

import pytest

from bot.app.records.facts import load_facts
from bot.app.records.fleet import load_assessment
from bot.app.reports.ready import ask_ready
from bot.domain.readiness.checklist import ItemCode, Stage, Verdict
from tests.support.bot import DNS, DNS_NEXT, HOUR, MINORS, POLL, PROXY, buttons, text_of

EFS, EFS_OLD, EFS_NEW = "aws-efs-csi-driver", "v1.7.7-eksbuild.1", "v2.1.1-eksbuild.1"
MESH = "v1.0.0-eksbuild.1"


def add(bot, name, **options):
    cluster = bot.cluster(name, **options)
    cluster.add_insight("Kubelet version skew", "PASSING")
    cluster.add_nodegroup("main")
    return cluster


@pytest.fixture
def prod(bot):
    bot.ssm.publish_amis("1.32", *MINORS, "1.35")
    return add(bot, "prod-eu")


def checklist(bot, minor=None, name="prod-eu"):
    [group] = ask_ready(load_assessment(bot.ctx), load_facts(bot.ctx), [name], minor).groups
    return group.checklist


def about(bot, addon, minor=None):
    items = (item for section in checklist(bot, minor).sections for item in section.items)
    return [item for item in items if item.subject == addon]


def set_health(cluster, addon, status, *issues):
    cluster.addons[addon].status, cluster.addons[addon].issues = status, list(issues)


def test_ready_is_said_with_what_was_not_examined(bot, prod):
    bot.start()

    assert checklist(bot).verdict is Verdict.READY
    assert "Not examined: Karpenter" in bot.say("ready")


def test_a_cluster_without_managed_node_groups_is_partly_checked(bot, prod):
    bot.cluster("prod-karpenter").add_insight("Kubelet version skew", "PASSING")
    bot.start()

    assert checklist(bot, name="prod-karpenter").verdict is Verdict.PARTLY_CHECKED
    assert "none is in a managed node group" in bot.say("ready prod-karpenter")


@pytest.mark.parametrize("minor", ["1.33", "1.34"])
@pytest.mark.parametrize(
    ("status", "verdict"), [("DEGRADED", Verdict.BLOCKED), ("UPDATING", Verdict.PREPARE)]
)
def test_an_addon_that_is_not_healthy_is_not_ready(bot, prod, minor, status, verdict):
    set_health(prod, "coredns", status)
    bot.start()

    assert checklist(bot, minor).verdict is verdict
    assert [item.state.status for item in about(bot, "coredns", minor)] == [status]
    assert "✅" not in bot.say(f"ready {minor}")


def test_a_cluster_on_the_newest_minor_is_told_of_an_incompatible_kube_proxy(bot, prod):
    bot.eks.release("kube-proxy", "v1.35.0-eksbuild.1", ["1.35"])
    prod.kubernetes = "1.35"
    bot.start()

    [item] = about(bot, "kube-proxy")
    assert (item.stage, item.present, item.path) == (Stage.FIRST, PROXY, ("v1.35.0-eksbuild.1",))
    assert "Already on the newest but" in bot.say("ready")


def test_a_withdrawn_version_is_called_so_and_has_the_way_back(bot, prod):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    prod.addons["coredns"].version = DNS_NEXT
    bot.start()
    bot.eks.withdraw("coredns", DNS_NEXT)
    bot.tick(POLL)

    answer = bot.ask("ready prod")

    assert [item.code for item in about(bot, "coredns", "1.35")] == [
        ItemCode.ROLL_BACK,
        ItemCode.ADDON_LATER,
    ]
    assert "AWS withdrew" in text_of(answer)
    assert "publisher" not in text_of(answer)
    value = buttons(answer)["Roll back CoreDNS"]["value"]
    assert value == buttons(bot.ask("addons prod"))["Roll back"]["value"]
    bot.press(answer, "Roll back")
    assert bot.paths() == {"prod-eu": (DNS_NEXT, DNS)}


def test_a_blocked_version_cannot_stay(bot, prod):
    bot.start()
    bot.say(f"block coredns {DNS} drops queries")
    assert [item.code for item in about(bot, "coredns")] == [ItemCode.NO_WAY_OFF]

    bot.release("coredns", DNS_NEXT)

    [item] = about(bot, "coredns")
    assert (item.stage, item.path) == (Stage.FIRST, (DNS_NEXT,))
    assert "is blocked (drops queries)" in bot.say("ready")


@pytest.mark.parametrize(
    ("old_minors", "minor", "stage"),
    [(["1.33"], "1.34", Stage.FIRST), (MINORS, "1.34", Stage.FINE), (MINORS, "1.35", Stage.FIRST)],
)
def test_the_hazard_of_a_path_is_said_once(bot, prod, old_minors, minor, stage):
    bot.eks.release(EFS, EFS_OLD, old_minors)
    bot.eks.release(EFS, EFS_NEW, [*MINORS, "1.35"])
    prod.install(EFS, EFS_OLD)
    bot.start()

    [item] = [item for item in about(bot, EFS, minor) if item.hazards]

    assert (item.stage, item.hazards[0].hazard.id) == (stage, "efs-csi-v1-mounts")
    assert bot.say(f"ready {minor}").count("can break the mounts") == 1


def test_a_later_step_has_the_hazards_of_where_it_starts(bot, prod):
    bot.eks.release(EFS, EFS_OLD, ["1.33"])
    bot.eks.release(EFS, "v2.0.1-eksbuild.1", MINORS)
    bot.eks.release(EFS, EFS_NEW, ["1.34", "1.35"])
    prod.install(EFS, EFS_OLD)
    bot.start()

    assert [(item.path, item.hazards) for item in about(bot, EFS, "1.35")] == [
        (("v2.0.1-eksbuild.1",), ()),
        ((EFS_NEW,), ()),
    ]


def test_a_hold_is_said_and_stands_in_the_way_until_its_cluster_heals(bot, prod):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    dev = add(bot, "dev-eu")
    add(bot, "prod-us", addons={"coredns": DNS_NEXT})
    bot.start()
    dev.addons["coredns"].version = DNS_NEXT
    bot.tick(POLL)
    set_health(dev, "coredns", "DEGRADED")
    bot.tick(POLL)

    said = f"{DNS_NEXT} is on hold: it turned unhealthy on dev-eu"
    assert [said in bot.say(f"ready {name}") for name in ("prod-eu", "prod-us")] == [True, True]
    assert checklist(bot, name="prod-us").verdict is Verdict.PREPARE

    set_health(dev, "coredns", "ACTIVE")
    bot.tick(POLL)
    assert checklist(bot, name="prod-us").verdict is Verdict.READY
    assert said in bot.say("ready prod-us")
    assert "dev-eu" in bot.say(f"hold core-dns {DNS_NEXT.removeprefix('v')}")
    assert f"Did you mean {DNS_NEXT}?" in bot.say(f"hold coredns {DNS_NEXT}1")


def alerts(bot):
    return [note for note in bot.notes() if "No longer blocking" in note]


def test_the_end_of_ill_health_or_of_a_block_is_no_readiness_alert(bot, prod):
    set_health(prod, "coredns", "DEGRADED")
    bot.start()
    bot.say(f"block kube-proxy {PROXY} bad")
    bot.tick(POLL)
    assert checklist(bot).verdict is Verdict.BLOCKED

    set_health(prod, "coredns", "ACTIVE")
    bot.say(f"unblock kube-proxy {PROXY}")
    bot.tick(POLL)

    assert (checklist(bot).verdict, alerts(bot)) == (Verdict.READY, [])


def test_a_blocker_is_not_called_cleared_when_a_fault_takes_its_place(bot, prod):
    bot.eks.release("mesh", MESH, ["1.33"])
    prod.install("mesh", MESH)
    bot.start()

    bot.say(f"block mesh {MESH} bad")
    bot.tick(HOUR)

    assert ([item.code for item in about(bot, "mesh")], alerts(bot)) == ([ItemCode.NO_WAY_OFF], [])


def test_a_cleared_blocker_is_told_with_the_ill_health_that_still_blocks(bot, prod):
    bot.eks.release("mesh", MESH, ["1.33"])
    prod.install("mesh", MESH)
    set_health(prod, "coredns", "DEGRADED")
    bot.start()

    bot.release("mesh", MESH)

    [alert] = alerts(bot)
    assert "Something else still blocks prod-eu" in alert
