from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from bot.adapters.registry import RegistryApi
from bot.app.reports.images import Availability, ask_images, image_news, read_repository
from bot.app.wording.unread import why_text
from bot.config.model import Config, Team
from bot.domain.errors import BadRequest
from bot.domain.fleet.snapshot import Fleet, Heartbeat
from bot.domain.read_problems import ReadCode
from bot.domain.versions.catalogue import Catalogue, KubernetesOffer, Release, remember
from sandbox.clock import MovedClock
from sandbox.services.registry import SimRegistry
from sandbox.services.server import Server

NOW = datetime(2026, 9, 1, tzinfo=UTC)
LATER = NOW + timedelta(hours=1)
CNI, DNS = "eks/amazon-k8s-cni", "eks-distro/coredns/coredns"


def fleet_listing(addon, *versions):
    releases = tuple(Release(version, (KubernetesOffer("1.33"),)) for version in versions)
    beat = Heartbeat("catalogue/us-east-1", NOW, NOW)
    return Fleet((), {"us-east-1": Catalogue("us-east-1", {addon: releases})}, {beat.source: beat})


@pytest.fixture
def sim():
    sim = SimRegistry(page_size=250)
    sim.push(CNI, "v1.22.4", "v1.22.4-eksbuild.3", "v1.23.2", "latest")
    return sim


@pytest.fixture
def read(sim):
    with Server(sim.handle) as server:
        registry = RegistryApi(MovedClock(NOW), server.url)
        yield lambda name=CNI, known=None, now=NOW: read_repository(registry, name, known, now)


def test_each_tag_says_whether_its_release_is_installable(sim, read):
    fleet = fleet_listing(
        "vpc-cni", "v1.22.4-eksbuild.10", "v1.22.4-eksbuild.9", "v1.23.20-eksbuild.1"
    )
    [listing] = ask_images(fleet, Config(), {CNI: read()}, "cni", NOW).listings
    new, old = listing.rows
    assert (new.tag, new.availability) == ("v1.23.2", "published")
    assert (old.availability, old.addon_version) == ("installable", "v1.22.4-eksbuild.10")
    assert new.manifest.digest == sim.digest(CNI, "v1.23.2")
    assert new.kubernetes_manifest.endswith("/v1.23.2/config/master/aws-k8s-cni.yaml")
    assert not listing.distro


def test_hundreds_of_coredns_tags_are_labelled_eks_distro_and_cost_few_manifests(sim, read):
    releases = (f"1.{minor}.{patch}" for minor in range(9, 15) for patch in range(4))
    builds = [f"1-{minor}-{number}" for minor in range(33, 37) for number in range(1, 8)]
    sim.push(DNS, *(f"v{release}-eks-{build}" for release in releases for build in builds))
    sim.fail("tags", "throttle", page=2)
    repository = read(DNS)
    fleet = fleet_listing("coredns", "v1.14.3-eksbuild.14")
    [listing] = ask_images(fleet, Config(), {DNS: repository}, "CoreDNS", NOW).listings
    assert (len(repository.tags), listing.distro) == (672, True)
    assert (listing.rows[0].tag, listing.rows[0].kubernetes_manifest) == (
        "v1.14.3-eks-1-36-7",
        None,
    )
    assert sim.count("manifests") == len(listing.rows) <= 6


def test_a_read_that_finds_nothing_new_is_equal_and_fetches_no_manifest(sim, read):
    first = read()
    sim.calls.clear()
    assert read(known=first, now=LATER) == first
    assert sim.count("manifests") == 0


def test_an_outage_keeps_the_last_tags_and_is_said(sim, read):
    known = read()
    sim.fail(None, "500", times=None)
    answer = ask_images(fleet_listing("vpc-cni"), Config(), {CNI: read(known=known)}, "cni", NOW)
    assert len(answer.listings[0].rows) == 2
    assert [(u.scope, why_text(u.why)) for u in answer.unread] == [
        (f"images/{CNI}", "the registry answered 500")
    ]


def test_manifests_that_failed_are_fetched_next_time(sim, read):
    sim.fail("manifests", "hang-up")
    first = read()
    assert (len(first.tags), first.manifests) == (3, {})
    assert first.error.code is ReadCode.MANIFESTS
    second = read(known=first)
    assert (len(second.manifests), second.error) == (2, None)


def test_without_a_catalogue_nothing_is_called_unreleased(read):
    [listing] = ask_images(Fleet((), {}, {}), Config(), {CNI: read()}, "vpc-cni", NOW).listings
    assert {row.availability for row in listing.rows} == {Availability.UNKNOWN}


def test_an_addon_without_a_repository_is_refused():
    with pytest.raises(BadRequest, match="No image repository is watched for coredns"):
        ask_images(Fleet((), {}, {}), Config(images={"vpc-cni": (CNI,)}), {}, "coredns", NOW)


def test_only_teams_that_asked_hear_of_a_release_and_not_of_the_first_read(sim, read):
    team = Team("net", "C1", image_alerts=True)
    sim.fail("tags", "hang-up")
    known = read(known=read(), now=LATER)
    assert image_news(Config(), team, {CNI: known}, NOW) == []
    sim.push(CNI, "v1.23.3")
    stored = {CNI: read(known=known, now=LATER)}
    assert [news.key for news in image_news(Config(), team, stored, NOW)] == [
        "image/vpc-cni/1.23.3"
    ]
    assert image_news(Config(), replace(team, image_alerts=False), stored, NOW) == []


def test_a_release_whose_builds_were_all_withdrawn_is_called_withdrawn(read):
    fleet = fleet_listing(
        "vpc-cni", "v1.22.4-eksbuild.2", "v1.22.4-eksbuild.3", "v1.23.2-eksbuild.1"
    )
    left = fleet_listing("vpc-cni", "v1.22.4-eksbuild.2").catalogues["us-east-1"]
    catalogues = {"us-east-1": remember(fleet.catalogues["us-east-1"], left, NOW)}

    answer = ask_images(replace(fleet, catalogues=catalogues), Config(), {CNI: read()}, "cni", NOW)

    assert [row.availability for row in answer.listings[0].rows] == [
        Availability.WITHDRAWN,
        Availability.INSTALLABLE,
    ]
