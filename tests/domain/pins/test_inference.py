"""Each shape in which teams keep their pins, in files of our own."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from bot.domain.fleet.clusters import Addon, Cluster, Match
from bot.domain.fleet.selectors import Selectors
from bot.domain.fleet.snapshot import Fleet, Heartbeat
from bot.domain.pins.coverage import Coverage
from bot.domain.pins.index import marker_text
from bot.domain.pins.inference import Inference
from bot.domain.pins.markers import with_markers
from bot.domain.pins.problems import Drift, Flaw
from bot.domain.pins.scan import scan

OLD, NEW, BOTH = "v1.11.4-eksbuild.2", "v1.12.4-eksbuild.1", "v1.21.2-eksbuild.2"
ENVIRONMENTS = {name: Match(tags={"env": (name,)}) for name in ("dev", "prod")}


def cluster(name, dns, kubernetes="1.33"):
    addons = (Addon("coredns", dns), Addon("vpc-cni", BOTH), Addon("kube-proxy", BOTH))
    tags = {"env": name.partition("-")[0]}
    return Cluster(
        name, f"arn/{name}", "111122223333", "eu-west-1", kubernetes, tags=tags, addons=addons
    )


ALIKE = (cluster("dev-a", NEW), cluster("prod-eu", NEW), cluster("prod-us", NEW))
APART = (cluster("dev-a", NEW), cluster("prod-eu", NEW), cluster("prod-us", OLD, "1.32"))


def guesses(files, clusters=ALIKE, environments=ENVIRONMENTS, heartbeats=None):
    fleet = Fleet(clusters, {}, heartbeats or {})
    coverage = Coverage(fleet, Selectors(clusters, environments, {}))
    found = scan({path: text.encode() for path, text in files.items()})
    return Inference(coverage).guesses(found.literals, [coverage.of(pin) for pin in found.pins])


def markers(*given, **options):
    return [g.selector and f"{g.selector} {g.addon}" for g in guesses(*given, **options)]


SHAPES = {
    "a file for each environment": (
        {
            "env/development.tfvars": f'coredns_version = "{NEW}"',
            "env/production_config.tfvars": f'cni = "{BOTH}"\nkubeProxyVersion = "{BOTH}"',
        },
        ALIKE,
        ["dev coredns", "prod vpc-cni", "prod kube-proxy"],
    ),
    "a map of environments": (
        {
            "locals.tf": f"""locals {{
  settings = {{
    dev = {{
      versions = {{ coredns = "{NEW}" }}
    }}
    production = {{
      versions = {{
        coredns = "{NEW}"
      }}
    }}
    qa = {{
      coredns = "{NEW}"
    }}
  }}
}}"""
        },
        ALIKE,
        ["dev coredns", "prod coredns", None],
    ),
    "one value for all": (
        {"main.ts": f"const proxyVersion = '{BOTH}';\nconst other = '{NEW}';"},
        ALIKE,
        ["all kube-proxy", "all coredns"],
    ),
    "a default that one environment overrides": (
        {
            "prod.tfvars": f'dns = "{NEW}"',
            "variables.tf": f'variable "dns" {{\n  default = "{NEW}"\n}}',
        },
        ALIKE,
        ["prod coredns", "dev coredns"],
    ),
    "a resource that names its cluster": (
        {
            "main.tf": f"""resource "aws_eks_addon" "this" {{
  addon_version = "{BOTH}"
  addon_name    = "kube-proxy"
  cluster_name  = "prod-eu"
}}"""
        },
        ALIKE,
        ["prod-eu kube-proxy"],
    ),
    "a folder that is told apart only by what runs": (
        {"prod/one.tfvars": f'dns = "{NEW}"', "prod/two.tfvars": f'dns = "{OLD}"'},
        APART,
        ["prod-eu coredns", "prod-us coredns"],
    ),
    "a map by minor in HCL": (
        {
            "prod/dns.tf": f'dns = {{\n  "1.31" = "v1.0.0-eksbuild.1"\n'
            f'  "1.32" = "{OLD}"\n  "1.33" = "{NEW}"\n}}'
        },
        APART,
        ["prod 1.32 coredns", "prod 1.33 coredns"],
    ),
    "a map by minor in CDK": (
        {"coredns/index.ts": f'const versions = new Map([\n  [Version.V1_33, "{NEW}"],\n]);'},
        ALIKE,
        ["1.33 coredns"],
    ),
    "eksctl's short form": (
        {
            "cluster.yaml": """kind: ClusterConfig
metadata:
  name: prod-us
  version: "1.33"
addons:
- name: coredns
  version: 1.12.4
- version: v1.21.2
  name: vpc-cni
"""
        },
        ALIKE,
        ["prod-us coredns", "prod-us vpc-cni"],
    ),
    "Crossplane": (
        {
            "dev/addon.yaml": f"spec:\n  forProvider:\n    addonName: vpc-cni\n"
            f"    addonVersion: {BOTH}\n"
        },
        ALIKE,
        ["dev vpc-cni"],
    ),
    "under a comment for Renovate": (
        {
            "a.tf": "# renovate: datasource=aws-eks-addon depName=kube-proxy\n"
            f'a = "{BOTH}"\n'
            '# renovate: eksAddonsFilter={"kubernetesVersion":"1.29","addonName":"vpc-cni"}\n'
            f'b = "{BOTH}"'
        },
        ALIKE,
        ["all kube-proxy", "all vpc-cni"],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_pin_gets_the_simplest_marker_that_is_right_and_only_once(shape):
    files, clusters, expected = SHAPES[shape]
    assert markers(files, clusters) == expected

    marked = dict(files)
    for guess in (guess for guess in guesses(files, clusters) if guess.selector):
        path, line = guess.literal.path, guess.literal.line
        text = marker_text(path, guess.selector, guess.addon)
        marked[path] = with_markers(marked[path].encode(), {line: text}).decode()
    assert markers(marked, clusters) == [marker for marker in expected if not marker]


def test_without_a_configuration_environments_are_told_by_tags():
    files = SHAPES["a map of environments"][0]
    assert markers(files, environments={}) == ["dev coredns", "prod coredns", None]


@pytest.mark.parametrize(
    ("files", "clusters", "flaw", "facts"),
    [
        ({"a.tf": f'v = "{BOTH}"'}, ALIKE, Flaw.ADDON_UNCLEAR, "kube-proxy vpc-cni"),
        ({"staging/a.tf": f'dns = "{NEW}"'}, ALIKE, Flaw.PLACE_UNKNOWN, "staging"),
        ({"non-prod/a.tf": f'dns = "{NEW}"'}, ALIKE, Flaw.PLACE_UNKNOWN, "nonprod"),
        ({"a.tf": f'cluster_name = "lab"\ndns = "{NEW}"'}, ALIKE, Flaw.PLACE_UNKNOWN, "lab"),
        ({"prod/a.tf": f'dns = "{NEW}"'}, APART, Flaw.PLACE_RUNS_ANOTHER, f"prod-us {OLD}"),
        ({"dev/a.tf": f'dns = "{OLD}"'}, ALIKE, Flaw.PLACE_RUNS_ANOTHER, f"dev-a {NEW}"),
        (
            {"prod/a.tf": f'dev = {{\n  dns = "{NEW}"\n}}'},
            ALIKE,
            Flaw.PLACE_LACKS_ADDON,
            "dev prod",
        ),
        ({"a.tf": f'dns = "{NEW}"', "b.tf": f'dns = "{NEW}"'}, ALIKE, Flaw.HAS_RIVALS, "b.tf:1"),
        (
            {"a.tf": f'dns = "{NEW}"\nb = "{NEW}" # eksbot: all dns'},
            ALIKE,
            Flaw.OVERRIDDEN,
            "a.tf:2",
        ),
        ({"a.tf": f'dns = x ? "{NEW}" : "{OLD}"'}, APART, Flaw.SHARES_ITS_LINE, ""),
        ({"a.py": f'dns = "{NEW}" \\\n  or other'}, ALIKE, Flaw.TAKES_NO_COMMENT, ""),
        ({"a.tf": f'dns = "{NEW}" /* why\nso */'}, ALIKE, Flaw.TAKES_NO_COMMENT, ""),
        (
            {"a.tf": f'dns = "{NEW}"'},
            (*ALIKE, replace(cluster("x", NEW, ""), addons=())),
            Flaw.MAY_SERVE_UNREAD,
            "x",
        ),
    ],
)
def test_where_there_is_doubt_it_is_said_and_nothing_is_marked(files, clusters, flaw, facts):
    found = guesses(files, clusters)
    assert {guess.selector for guess in found} == {None}
    doubt = found[0].doubt
    named = (*doubt.names.first, *doubt.unread.first, doubt.selector, doubt.running)
    assert (doubt.flaw, " ".join(filter(None, named))) == (flaw, facts)


def test_an_account_that_was_never_read_is_a_doubt_unless_a_cluster_is_named():
    beats = {"2/eu-west-1": Heartbeat("2/eu-west-1", tried_at=datetime(2026, 1, 1, tzinfo=UTC))}
    files = {"dev/a.tf": f'dns = "{NEW}"', "prod-eu/a.tf": f'dns = "{NEW}"'}
    assert markers(files, heartbeats=beats) == [None, "prod-eu coredns"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.tf", f'# dns = "{NEW}"'),
        ("a.tf", f'/*\ndns = "{NEW}"\n*/'),
        ("a.tf", f'description = "{NEW}"'),
        ("a.tf", f'note = "such as {NEW}"'),
        ("a.tf", f'image = "example/coredns:{NEW}"'),
        ("a.tf", f'text = <<-EOT\n  dns = "{NEW}"\nEOT'),
        ("a.tf", 'dns = "v1.0.0-eksbuild.1"'),
        ("a.tf", f'dns = {{\n  "1.27" = "{NEW}"\n}}'),
        ("a.tf", 'addons = {\n  chart = "1.12.4"\n}'),
        ("a.py", f'"""Use it so:\n    dns="{NEW}"\n"""'),
        ("a.ts", f'const help = `\n  dns: "{NEW}"\n`;'),
        ("a.yaml", f"notes: |\n  dns: {NEW}\n"),
        ("a.yaml", f"notes: we run {NEW}\n"),
        ("a.yaml", "addons:\n- name: some-chart\n  version: 1.12.4\n"),
    ],
)
def test_comments_prose_and_versions_that_nothing_runs_are_no_pins(path, text):
    assert guesses({path: text}) == []


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        (
            "a.tf",
            "addons = {\n  coredns = {\n    most_recent = true\n  }\n}",
            (3, Drift.MOST_RECENT),
        ),
        ("a.tf", "cluster_addons = {\n  coredns = {}\n}", (2, Drift.NO_VERSION)),
        (
            "a.tf",
            'resource "aws_eks_addon" "a" {\n  addon_name = "coredns"\n}',
            (2, Drift.NO_VERSION),
        ),
        ("a.yaml", "addons:\n- name: coredns\n  version: latest\n", (3, Drift.LATEST)),
        (
            "a.yaml",
            "addons:\n  - name: coredns\n  - name: x\n    version: 1.0.0\n",
            (2, Drift.NO_VERSION),
        ),
        ("a.ts", "new CfnAddon(this, 'A', {\n  addonName: 'coredns',\n});", (2, Drift.NO_VERSION)),
        (
            "a.tf",
            "addons = {\n  coredns = {\n    most_recent = true\n    addon_version = var.v\n  }\n}",
            None,
        ),
        ("a.tf", 'data "aws_eks_addon" "a" {\n  addon_name = "coredns"\n}', None),
        ("a.tf", 'data "aws_ami" "addon" {\n  name = "coredns"\n  most_recent = true\n}', None),
    ],
)
def test_an_addon_without_a_fixed_version_is_found(path, text, found):
    unpinned = scan({path: text.encode()}).unpinned
    assert [(each.line, each.drift) for each in unpinned] == ([found] if found else [])
