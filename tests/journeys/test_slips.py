"""A mistyped version or name draws the nearest that the selected clusters are offered."""

import pytest

from tests.domain.versions.samples import v
from tests.support.bot import POLL
from tests.support.catalogue import list_catalogue

EBS = "aws-ebs-csi-driver"


@pytest.fixture
def fleet(bot):
    list_catalogue(bot.eks)
    bot.eks.add_cluster("prod", addons={"coredns": v("1.12.4-6"), "vpc-cni": v("1.21.0")})
    addons = {"coredns": v("1.13.2-11"), "kube-proxy": v("1.35.3-11"), EBS: v("1.62.0")}
    bot.eks.add_cluster("dev", kubernetes="1.35", addons=addons)
    bot.start()
    return bot


def suggested(bot, command):
    choices = bot.say(command).partition("Did you mean ")[2].partition("?")[0]
    return choices.split(" or ") if choices else []


def test_a_mistyped_version_draws_the_nearest_that_the_cluster_could_take(fleet):
    meant = {
        "v1.12.4-eksbuild.81": "1.12.4-18",
        "1.12.4-eksbuild.19": "1.12.4-18",
        "1.12.4-18": "1.12.4-18",
        "1.12.4.18": "1.12.4-18",
        "v1.12.4-eksbuild18": "1.12.4-18",
        "v1.12.4-ekbsuild.10": "1.12.4-10",
        "v1.12.4_eksbuild.10": "1.12.4-10",
        "vv1.12.4-eksbuild.10": "1.12.4-10",
        "v.1.12.4-eksbuild.10": "1.12.4-10",
        "v1.21.4-eksbuild.10": "1.12.4-10",
        "v1.13.2-eksbuild.12": "1.13.2-21",
        "v1.12.2-eksbuild.17": "1.13.2-17",
        "v1.13.2-eksbuild.": "1.13.2-21",
        "1.13": "1.13.2-21",
        "1.132": "1.13.2-21",
        "1.12.4": "1.12.4-18",
        "1.14.3": "1.13.2-21",  # These are for a later Kubernetes.
        "v1.14.3-eksbuild.14": "1.13.2-17",
        "v1.14.3-eksbuild.41": "1.13.2-21",
        "v1.12.4-eksbuild.1": "1.12.4-10",  # It is listed, but below what runs.
        "9" * 400: "1.13.2-21",
    }
    takeable = {v(f"1.12.4-{n}") for n in (10, 18)} | {v(f"1.13.2-{n}") for n in (10, 11, 17, 21)}

    found = {typed: suggested(fleet, f"upgrade prod coredns {typed}") for typed in meant}

    assert {typed: each[0] for typed, each in found.items()} == {t: v(m) for t, m in meant.items()}
    assert {version for each in found.values() for version in each} <= takeable
    assert fleet.cards() == []


def test_a_blocked_or_withdrawn_version_is_not_suggested_for_an_upgrade(fleet):
    fleet.say("block coredns v1.13.2-eksbuild.21 bad")
    fleet.eks.withdraw("coredns", v("1.13.2-17"))
    fleet.tick(POLL)

    assert suggested(fleet, "upgrade prod coredns 1.13.2") == [v("1.13.2-11"), v("1.13.2-10")]


def test_a_suggestion_for_only_some_of_the_clusters_says_so(fleet):
    assert suggested(fleet, "upgrade all coredns 1.14.3-14") == [
        f"{v('1.14.3-14')} (1 of 2 clusters)"
    ]
    assert suggested(fleet, "upgrade all coredns 1.13.2-21") == [v("1.13.2-21")]


def test_other_commands_suggest_from_what_they_can_act_on(fleet):
    fleet.say("block coredns v1.13.2-eksbuild.17 bad")
    meant = {
        "upgrade prod coredns lastest": ["latest"],
        "upgrade prod coredns defualt": ["default"],
        "block coredns 1.12.4-6 bad": [v("1.12.4-6")],
        "block kube-proxy 1.35.3-91 bad": [v("1.35.3-19")],
        "unblock coredns 1.13.2": [v("1.13.2-17")],
        "unblock coredns v1.13.2-eksbuild.11": [v("1.13.2-17")],
        "diff cni 1.21.0 1.22.4-3": [v("1.22.4-3")],
    }
    assert {command: suggested(fleet, command) for command in meant} == meant
    # No cluster is on 1.36.
    for command in ("block kube-proxy 1.36.0-15 bad", "diff kube-proxy 1.35.3 1.36.1"):
        assert {each.partition("-")[0] for each in suggested(fleet, command)} == {"v1.35.3"}


def test_a_mistyped_name_draws_an_addon_of_the_selected_clusters(fleet):
    meant = {
        "upgrade prod cordns": ["coredns"],
        "upgrade prod core-dsn latest": ["coredns"],
        "upgrade prod vpc-nci": ["vpc-cni"],
        "rollback prod vcpcni": ["vpc-cni"],
        "upgrade dev kubeproxi": ["kube-proxy"],
        "upgrade dev ebs-csi-driver": [EBS],
        "upgrade prod ebs-csi-driver": [],
        "addons dev aws-ebs-csi": [EBS],
        "addons prod aws-ebs-csi": [],
        "cves prod corends": ["coredns"],
        "ready prod kube-prxy": [],
        "history dev kube-prxy": ["kube-proxy"],
        "versions pod-identity-agent": ["eks-pod-identity-agent"],
        "matrix istio": ["solo-io_istio-distro"],
        "block aws-nod 1.21.0 bad": ["vpc-cni"],
        "versions zzz": [],
    }
    assert {command: suggested(fleet, command) for command in meant} == meant


@pytest.mark.parametrize("words", ["core-dns 1.12.4-eksbuild.18", "vpccni 1.22.4", "CNI V1.22.4"])
def test_a_loose_spelling_needs_no_suggestion(fleet, words):
    assert "A card is on its way" in fleet.say(f"upgrade prod {words}")
