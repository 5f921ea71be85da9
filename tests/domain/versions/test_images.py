from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.domain.versions.image_repositories import ImageRepository, new_releases, remember_tags
from bot.domain.versions.images import BUILT_IN, parse_image, parse_tag, watched
from bot.domain.versions.ordering import rank

ECR = "444455556666.dkr.ecr.us-west-2.amazonaws.com"
DIGEST = "sha256:" + "0f" * 32
DAY = [datetime(2026, 9, 1, tzinfo=UTC) + timedelta(days=n) for n in range(4)]


def history(*reads, name="eks/coredns"):
    repository = ImageRepository(name)
    for day, tags in zip(DAY, reads, strict=False):
        repository = remember_tags(repository, tags, day)
    return repository


@pytest.mark.parametrize(
    ("reference", "addon", "version"),
    [
        (f"{ECR}/eks/kube-proxy:v1.31.2-minimal-eksbuild.3", "kube-proxy", "v1.31.2-eksbuild.3"),
        (f"{ECR}/eks/kube-proxy:v1.35.0-eksbuild.0", "kube-proxy", "v1.35.0-eksbuild.0"),
        (f"{ECR}/amazon-k8s-cni:v1.18.1", "vpc-cni", "v1.18.1"),
        (f"{ECR}/amazon-k8s-cni-init:v1.18.1", None, "v1.18.1"),
        ("coredns/coredns:1.11.3", "coredns", "v1.11.3"),
        ("cache.test:8443/a/b/coredns:v1.11.4-eksbuild.2", "coredns", "v1.11.4-eksbuild.2"),
        ("cache.test:8443/coredns", "coredns", None),
        (f"{ECR}/eks/coredns:v1.11.4-eksbuild.2@{DIGEST}", "coredns", "v1.11.4-eksbuild.2"),
        (f"{ECR}/eks/coredns@{DIGEST}", "coredns", None),
        (f"{ECR}/eks/coredns:latest", "coredns", None),
        ("eks-distro/coredns/coredns:v1.12.2-eks-1-33-9", "coredns", "v1.12.2"),
        ("eks-distro/kubernetes/kube-proxy:v1.33.0-beta.0-eks-1-33-1", "kube-proxy", None),
        ("eks-distro/kubernetes/kube-proxy:v1.36.0-rc.1-eks-1-36-1", "kube-proxy", None),
        (f"{ECR}/amazon/aws-network-policy-agent:v1.4.2", None, "v1.4.2"),
        ("a/" * 600 + "coredns:v1.11.4", None, None),
    ],
)
def test_a_reference_gives_its_addon_and_version(reference, addon, version):
    image = parse_image(reference)
    assert (image.addon, image.tag.version) == (addon, version)
    release, _, build = (version or "").removeprefix("v").partition("-eksbuild.")
    assert (image.tag.release, image.tag.build) == (release or None, int(build) if build else None)


PIECES = ["/", ":", "@", "v", ".", "1", "٣", "9" * 40, "-minimal", "-eksbuild.", "-eks-", "\n"]


@given(st.text() | st.lists(st.sampled_from([*PIECES, "coredns:v1.2.3"])).map("".join))
def test_any_text_gives_no_version_or_one_that_can_be_ordered(text):
    version = parse_image(text).tag.version
    assert version is None or rank(version)


@given(
    st.sampled_from(["", "cache.test/", "cache.test:5000/team/"]),
    st.tuples(*[st.integers(0, 10**12)] * 4),
    st.sampled_from(["", "-minimal"]),
    st.sampled_from(["", f"@{DIGEST}"]),
)
def test_host_flavour_and_digest_never_change_the_version(host, numbers, flavour, digest):
    release, build = "v{}.{}.{}".format(*numbers), f"-eksbuild.{numbers[3]}"
    image = parse_image(f"{host}kube-proxy:{release}{flavour}{build}{digest}")
    assert (image.addon, image.tag.version) == ("kube-proxy", release + build)


def test_configured_repositories_replace_the_built_in_ones():
    assert watched(None) == BUILT_IN
    assert watched({"coredns": ("acme/dns",)}) == {"coredns": ("acme/dns",)}
    assert watched({}) == {}


def test_the_first_read_counts_as_old_and_later_tags_get_their_day():
    repository = history(["v1.1.0", "latest"], ["v1.1.0", "v1.1.1"], ["v1.1.1", "v1.1.0"])
    assert repository.tags == {"v1.1.0": None, "v1.1.1": DAY[1]}
    assert msgspec.json.decode(msgspec.json.encode(repository), type=ImageRepository) == repository


@pytest.mark.parametrize(
    ("later", "news"),
    [
        (["v1.2.1-eks-1-33-2", "v1.2.1-eks-1-34-2"], ["1.2.1"]),
        (["v1.1.6"], ["1.1.6"]),
        (["v1.2.0-eks-1-33-2"], []),
        (["v1.3.0-rc.1-eks-1-33-2"], []),
        (["v1.1.4"], []),
    ],
    ids=["two tags", "fix on an older line", "rebuild", "candidate", "old release pushed late"],
)
def test_only_a_new_upstream_release_is_news(later, news):
    first = ["v1.2.0-eks-1-33-1", "v1.1.5"]
    found = new_releases("coredns", [history(first, first + later)], DAY[0])
    assert [each.release for each in found] == news


def test_a_release_is_news_once_though_it_returns_or_reaches_a_second_repository():
    one = history(["v1.0.0"], ["v1.0.1"], ["v1.0.0"], ["v1.0.1"])
    two = history(["v1.0.0"], ["v1.0.0"], ["v1.0.1"], name="acme/dns")
    [news] = new_releases("coredns", [two, one], DAY[0])
    assert (news.key, news.first_seen) == ("image/coredns/1.0.1", DAY[1])
    assert new_releases("coredns", [two, one], DAY[1]) == []


def test_the_newest_tags_are_in_numeric_order_and_cover_older_minors():
    patches = {9: 12, 32: 12, 33: 11, 34: 10, 35: 7, 36: 3}
    releases = [(minor, patch) for minor, count in patches.items() for patch in range(count)]
    names = [f"v1.{m}.{patch}-eks-1-{m}-{n}" for m, patch in releases for n in (9, 10)]
    names += ["v1.37.0-beta.0-eks-1-37-1", "v1.37.0-rc.1-eks-1-37-2"]
    newest = history(names).newest()
    assert [tag.release for tag in newest][:4] == ["1.36.2", "1.36.1", "1.36.0", "1.35.6"]
    assert newest[0].name == "v1.36.2-eks-1-36-10"
    assert newest[-1].release == "1.33.10"
    assert all("-rc." in n or "-beta." in n for n in names if not parse_tag(n).release)
