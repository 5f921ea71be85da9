"""Eight made-up clusters, fitted to whichever catalogue and configuration the demo runs with."""

import json
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct, field

from bot.config.model import Config
from bot.domain.fleet.clusters import Match
from bot.domain.versions.addons import CORE
from sandbox.demo.catalogue_file import Offers, minor_order, offers
from sandbox.demo.sample.readiness import (
    add_nodes_and_insights,
    publish_sample_images,
    serve_kubernetes,
)
from sandbox.emulator import OWN_ACCOUNT
from sandbox.services.eks import SimCluster
from sandbox.world import World

_STAGES = ("dev", "staging", "prod")
_USUAL = (*CORE, "aws-ebs-csi-driver")
_PLATFORM = "eks.24"
_SELF_MANAGED = "staging-web"


class Sample(Struct, frozen=True):
    name: str  # Its first word is its stage.
    region: int  # The configuration's first or second.
    minors_back: int  # From the newest Kubernetes that the catalogue knows.
    behind: Mapping[str, int] = field(default_factory=dict)  # In versions; the rest are current.
    auto_mode: bool = False
    customised: bool = False

    @property
    def stage(self) -> str:
        return self.name.partition("-")[0]


SAMPLES = (
    Sample("dev-web", 0, 1),
    Sample("dev-data", 1, 1),
    Sample("dev-auto", 0, 1, auto_mode=True),
    Sample("staging-web", 0, 2, {"vpc-cni": 1}),
    Sample("prod-web", 0, 2, {"coredns": 1}),
    Sample("prod-api", 1, 2, {"coredns": 1, "vpc-cni": 3}, customised=True),
    Sample("prod-data", 1, 3, {"coredns": 1, "kube-proxy": 2}),
    Sample("prod-auto", 0, 1, auto_mode=True),
)
_CONFIGURATION = {
    "coredns": {"replicaCount": 4},
    "vpc-cni": {"env": {"ENABLE_PREFIX_DELEGATION": "true"}},
}


def add_sample_fleet(world: World, config: Config) -> None:
    listed = offers(world.eks.catalogue(), _PLATFORM) or offers(world.eks.catalogue())
    # A catalogue may have been fetched for one add-on only.
    usual = [name for name in _USUAL if name in listed] or list(listed)[:3]
    minors = sorted(listed[usual[0]], key=minor_order, reverse=True)
    _offer_newer_minors(world, minors)
    clusters = {}
    for index, sample in enumerate(SAMPLES):
        minor = minors[min(sample.minors_back, len(minors) - 1)]
        cluster = clusters[sample.name] = _add(world, config, sample, index, minor)
        _install(cluster, sample, ["metrics-server"] if sample.auto_mode else usual, listed)
    publish_sample_images(world, config)
    add_nodes_and_insights(world, list(clusters.values()))
    if config.self_managed:
        serve_kubernetes(world, list(clusters.values()), clusters[_SELF_MANAGED])


def _offer_newer_minors(world: World, minors: Sequence[str]) -> None:
    """A recorded catalogue may be ahead of the simulator. It says nothing of support dates."""
    versions = world.eks.cluster_versions
    newest = max(minor_order(each["clusterVersion"]) for each in versions)
    versions += (
        {"clusterVersion": minor, "clusterType": "eks", "defaultPlatformVersion": _PLATFORM}
        for minor in minors
        if minor_order(minor) > newest
    )


def _add(world: World, config: Config, sample: Sample, index: int, minor: str) -> SimCluster:
    """Gives it the name, tags and place that one environment and one team look for."""
    team = config.teams[index % len(config.teams)]
    name, tags = sample.name, {"env": sample.stage, "team": team.name}
    accounts: Sequence[str] = config.accounts or (OWN_ACCOUNT,)
    regions: Sequence[str] = config.regions
    for match in (team.match, _environment(config, sample.stage)):
        tags |= {key: values[0] for key, values in match.tags.items()}
        accounts = [each for each in accounts if each in match.accounts] or accounts
        regions = [each for each in regions if each in match.regions] or regions
        if match.names and not any(fnmatchcase(name, glob) for glob in match.names):
            name = re.sub(r"[^\w-]", "", match.names[0].replace("*", name, 1))
    if any(cluster.name == name for cluster in world.eks.clusters):
        name = sample.name
    return world.eks.add_cluster(
        name,
        account=accounts[-1 if sample.stage == "prod" else 0],
        region=regions[sample.region % len(regions)],
        kubernetes=minor,
        platform=_PLATFORM,
        tags=tags,
        auto_mode=sample.auto_mode,
    )


def _environment(config: Config, stage: str) -> Match:
    """That of the same name, else one in the same position that no stage is named for."""
    if stage in config.environments:
        return config.environments[stage].match
    others = [env for name, env in config.environments.items() if name not in _STAGES]
    return others[min(_STAGES.index(stage), len(others) - 1)].match if others else Match()


def _install(cluster: SimCluster, sample: Sample, addons: list[str], listed: Offers) -> None:
    for name in addons:
        if not (versions := listed.get(name, {}).get(cluster.kubernetes)):
            continue
        back = sample.behind.get(name, 0) if name in _USUAL else len(sample.behind)
        addon = cluster.install(name, versions[max(len(versions) - 1 - back, 0)])
        if sample.customised and name in _CONFIGURATION:
            addon.configuration = json.dumps(_CONFIGURATION[name])
        if sample.customised and name == "vpc-cni":
            addon.role = f"arn:aws:iam::{cluster.account}:role/{cluster.name}-vpc-cni"
