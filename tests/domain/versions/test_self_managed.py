from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.fleet.clusters import Addon, Cluster, Interval, carry_over
from bot.domain.versions.advice import State, judge
from bot.domain.versions.catalogue import Catalogue, KubernetesOffer, Release
from bot.domain.versions.eligible import EligibleVersions, Rules
from bot.domain.versions.note_codes import AdviceNote, NoteCode
from bot.domain.versions.self_managed import KUBE_DNS, PRIVATE, adoption_version, from_image

NOW = datetime(2026, 9, 1, tzinfo=UTC)
LISTED = {
    "kube-proxy": {
        "v1.35.0-eksbuild.1": "1.35",
        "v1.34.6-eksbuild.19": "1.34",
        "v1.34.6-eksbuild.2": "1.34",
    },
    "vpc-cni": {
        "v1.22.4-eksbuild.3": "1.34",
        "v1.22.4-eksbuild.1": "1.34",
        "v1.21.1-eksbuild.1": "1.34",
        "v1.20.0-eksbuild.1": "1.34",
        "v1.18.1-eksbuild.1": "1.30",
    },
    "coredns": {"v1.12.4-eksbuild.18": "1.34"},
}
CATALOGUE = Catalogue(
    "us-east-1",
    {
        name: tuple(Release(v, (KubernetesOffer(k),)) for v, k in each.items())
        for name, each in LISTED.items()
    },
)


def available(addon, **blocked):
    return EligibleVersions(CATALOGUE, addon, "1.34", "eks.9", Rules(blocked=blocked), NOW)


def advise(addon, suffix):
    return judge(from_image(addon, f"cache.test:5000/{addon}{suffix}"), available(addon))


@pytest.mark.parametrize(
    ("addon", "suffix", "state", "target"),
    [
        ("kube-proxy", ":v1.34.6-minimal-eksbuild.19", State.CURRENT, None),
        ("kube-proxy", ":v1.34.6-minimal-eksbuild.2", State.BEHIND, "v1.34.6-eksbuild.19"),
        ("kube-proxy", ":v1.34.6-eksbuild.7", State.UNLISTED, "v1.34.6-eksbuild.19"),
        ("vpc-cni", ":v1.22.4", State.CURRENT, None),
        ("vpc-cni", ":v1.21.1", State.BEHIND, "v1.22.4-eksbuild.3"),
        ("vpc-cni", ":v1.18.1", State.INCOMPATIBLE, "v1.22.4-eksbuild.3"),
        ("coredns", ":v1.12.4-eks-1-34-7", State.CURRENT, None),
        ("coredns", ":latest", State.UNKNOWN, None),
        ("coredns", "@sha256:" + "0" * 64, State.UNKNOWN, None),
    ],
)
def test_an_image_is_judged_as_the_addon_of_its_version(addon, suffix, state, target):
    advice = advise(addon, suffix)
    assert (advice.state, advice.target) == (state, target)


def test_a_bare_release_is_shown_as_it_is_and_still_moves_a_minor_at_a_time():
    advice = advise("vpc-cni", ":v1.20.0")
    assert advice.installed == "v1.20.0"
    assert advice.path == ("v1.21.1-eksbuild.1", "v1.22.4-eksbuild.3")


@pytest.mark.parametrize(
    ("addon", "suffix"), [("kube-proxy", ":v1.34.6-eksbuild.52"), ("vpc-cni", ":v1.24.0")]
)
def test_an_image_newer_than_anything_listed_is_said_and_never_downgraded(addon, suffix):
    advice = advise(addon, suffix)
    assert (advice.state, advice.target) == (State.UNLISTED, None)
    assert any(note.code is NoteCode.AHEAD for note in advice.notes)


def test_a_bare_release_is_adopted_at_its_best_build_that_is_not_blocked():
    addon = from_image("vpc-cni", "amazon-k8s-cni:v1.22.4")
    wary = available("vpc-cni", **{"v1.22.4-eksbuild.3": "bad"})
    assert adoption_version(addon, available("vpc-cni")) == "v1.22.4-eksbuild.3"
    assert adoption_version(addon, wary) == "v1.22.4-eksbuild.1"
    assert judge(addon, wary).state is State.CURRENT
    assert adoption_version(from_image("vpc-cni", "amazon-k8s-cni:v1.24.0"), wary) is None


@pytest.mark.parametrize(
    ("status", "code"), [(KUBE_DNS, NoteCode.KUBE_DNS), (PRIVATE, NoteCode.PRIVATE_ENDPOINT)]
)
def test_kube_dns_and_a_private_endpoint_are_explained_with_no_target(status, code):
    advice = judge(Addon("coredns", None, status=status, managed=False), available("coredns"))
    assert (advice.target, advice.path) == (None, ())
    assert advice.notes == (AdviceNote(code),)


def poll(known, addon, number):
    fresh = Cluster("a", "arn", "1", "us-east-1", "1.34", addons=(addon,))
    end = NOW + timedelta(minutes=15 * number)
    return carry_over(known, fresh, Interval(end - timedelta(minutes=15), end))


@pytest.mark.parametrize(
    "addon",
    [
        from_image("coredns", "coredns:latest"),
        from_image("coredns", "coredns:v1.12.4"),
        Addon("coredns", None, status=PRIVATE, managed=False),
        Addon("coredns", None, managed=False, error="unreachable"),
    ],
)
def test_a_poll_that_finds_the_same_changes_nothing(addon):
    first = poll(None, addon, 1)
    assert poll(first, addon, 2) == first


def test_an_addon_that_eks_let_go_is_not_remembered_as_managed():
    known = poll(None, Addon("coredns", "v1.12.4-eksbuild.18", arn="arn"), 1)
    [addon] = poll(known, Addon("coredns", None, managed=False, error="unreachable"), 2).addons
    assert (addon.managed, addon.version) == (False, None)
