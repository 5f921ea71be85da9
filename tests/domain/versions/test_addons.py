import pytest

from bot.domain.errors import Miss, MissCode, NoMatch
from bot.domain.versions.addons import find_addon, release_notes

NAMES = ["acme_service-mesh", "aws-ebs-csi-driver", "coredns", "kube-proxy", "vpc-cni"]


@pytest.mark.parametrize(
    ("word", "name"),
    [
        ("CoreDNS", "coredns"),
        ("core-dns", "coredns"),
        ("kube_proxy", "kube-proxy"),
        ("cni", "vpc-cni"),
        ("aws-node", "vpc-cni"),
        ("EBS", "aws-ebs-csi-driver"),
        ("acme-service-mesh", "acme_service-mesh"),
    ],
)
def test_an_addon_is_found_by_what_people_call_it(word, name):
    assert find_addon(word, NAMES) == name


def test_a_real_name_beats_a_nickname():
    assert find_addon("dns", [*NAMES, "dns"]) == "dns"


@pytest.mark.parametrize(
    ("word", "nearest"),
    [
        ("cordens", ("coredns",)),
        ("mesh", ("acme_service-mesh",)),
        ("efs", ()),
    ],
)
def test_a_near_miss_is_suggested_and_never_assumed(word, nearest):
    with pytest.raises(NoMatch) as caught:
        find_addon(word, NAMES)
    assert caught.value.miss == Miss(MissCode.NO_ADDON, word, nearest)


def test_release_notes_are_the_upstream_releases_where_one_is_known():
    notes = release_notes("vpc-cni", "v1.20.4-eksbuild.2")
    assert notes == "https://github.com/aws/amazon-vpc-cni-k8s/releases/tag/v1.20.4"
    assert release_notes("vpc-cni", "v1.4.0-eksbuild.preview") is None
    assert release_notes("acme_service-mesh", "v1.0.0-eksbuild.1") is None
