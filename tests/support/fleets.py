"""Fleets whose answers are pinned by snapshots."""

from bot.domain.versions.ordering import sort_key
from sandbox.demo.catalogue_file import offers
from tests.support.bot import CNI, DNS_NEXT, MINORS, environment, team
from tests.support.catalogue import list_catalogue

USUAL = ("coredns", "kube-proxy", "vpc-cni", "aws-ebs-csi-driver", "eks-pod-identity-agent")


def start(bot, **settings):
    bot.ssm.publish_amis("1.32", *MINORS, "1.35", "1.36")
    environments = {"dev": environment("dev"), "prod": environment("prod", approvals=2)}
    teams = {"platform": team(digest="weekly")}
    bot.start(environments=environments, teams=teams, **settings)


def small(bot):
    """One cluster of each kind of trouble."""
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    for version in CNI[1:]:
        bot.eks.release("vpc-cni", version, MINORS, default=version == CNI[2])
    bot.eks.release("mesh", "v1.0.0-eksbuild.1", ["1.33"])
    bot.cluster("dev-eu", addons={"vpc-cni": CNI[3]}).add_insight("Skew", "PASSING")
    bot.cluster("prod-us", addons={"vpc-cni": CNI[2]}).addons.pop("kube-proxy")
    troubled = bot.cluster("prod-eu", addons={"mesh": "v1.0.0-eksbuild.1"})
    troubled.addons["mesh"].status = "DEGRADED"
    api = {
        "usage": "/apis/example.k8s.io/v1beta1/widgets",
        "replacedWith": "/apis/example.k8s.io/v1/widgets",
        "stopServingVersion": "1.34",
        "clientStats": [{"userAgent": "widget-operator"}, {"userAgent": "kubectl"}],
    }
    troubled.add_insight(
        "Deprecated APIs",
        "ERROR",
        "A removed API was called.",
        recommendation="Move to the newer API before you upgrade.",
        categorySpecificSummary={"deprecationDetails": [api]},
    )
    start(bot)


def ordinary(bot):
    """Nine clusters on three minors, with each add-on on one of its four newest versions."""
    list_catalogue(bot.eks)
    listed = offers(bot.eks.catalogue())
    for n, name in enumerate(("api", "data", "edge", "eu", "jobs", "ml", "pay", "us", "web")):
        minor = ("1.33", "1.34", "1.35")[n % 3]
        newest = (sorted(listed[addon][minor], key=sort_key, reverse=True) for addon in USUAL)
        addons = {USUAL[i]: versions[(n + i) % 4] for i, versions in enumerate(newest)}
        cluster = bot.cluster(f"prod-{name}", kubernetes=minor, addons=addons)
        cluster.add_insight("Skew", "PASSING")
    start(bot, advisories="on")


def thousand(bot):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    for version in CNI[1:]:
        bot.eks.release("vpc-cni", version, MINORS, default=version == CNI[2])
    for n in range(1000):
        name = f"{('dev', 'prod')[n % 2]}-{n:03}"
        bot.eks.add_cluster(name, tags={"env": name[:-4]}, addons={"vpc-cni": CNI[n % 4]})
    start(bot)
