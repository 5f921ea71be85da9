import json

from tests.support.catalogue import list_catalogue


def test_versions_are_listed_newest_first_without_reading_a_cluster(eks, add_cluster, eksbot):
    add_cluster("a")
    eks.release("vpc-cni", "v1.20.0-eksbuild.1", ["1.31", "1.32"])
    eks.release("vpc-cni", "v1.19.0-eksbuild.1", ["1.30", "1.31"], platforms=["eks.4+"])
    expected = """\
vpc-cni: 3 versions in us-east-1

VERSION             KUBERNETES        DEFAULT ON
v1.21.0-eksbuild.1  1.33              -
v1.20.0-eksbuild.1  1.31 to 1.33      1.33
v1.19.0-eksbuild.1  1.30, 1.31, 1.33  -
    platform version: eks.4+
"""
    assert eksbot("versions", "aws-node").stdout == expected
    assert {call.operation for call in eks.calls} == {"DescribeAddonVersions"}


def test_a_minor_narrows_the_versions(eks, eksbot):
    eks.release("coredns", "v1.14.0-eksbuild.1", ["1.34"], default=True)
    answer = eksbot("versions", "CoreDNS", "1.34", "--json").json
    assert (answer["addon"], answer["kubernetes"], answer["errors"]) == ("coredns", "1.34", [])
    assert [(v["version"], v["default_on"]) for v in answer["versions"]] == [
        ("v1.14.0-eksbuild.1", ["1.34"])
    ]


def test_the_matrix_shows_where_regions_differ(eks, eksbot):
    eks.release("coredns", "v1.13.1-eksbuild.1", ["1.33"], region="eu-west-1")
    expected = """\
coredns: listed for 1 Kubernetes minor in us-east-1, eu-west-1

KUBERNETES  DEFAULT             LATEST
1.33        v1.12.4-eksbuild.1  v1.13.0-eksbuild.1
    in us-east-1
1.33        v1.12.4-eksbuild.1  v1.13.1-eksbuild.1
    in eu-west-1
"""
    assert eksbot("matrix", "coredns", "--region", "us-east-1,eu-west-1").stdout == expected


def test_an_unknown_addon_or_minor_is_bad_usage_with_a_hint(eksbot):
    typo, minor = eksbot("matrix", "cordns"), eksbot("versions", "coredns", "1.99")
    assert (typo.exit_code, minor.exit_code) == (2, 2)
    assert "Did you mean coredns?" in typo.stderr
    assert "it has 1.33" in minor.stderr


def test_one_unread_region_leaves_the_others_printed(eks, eksbot):
    eks.denied.add("000000000000/eu-west-1")
    result = eksbot("matrix", "coredns", "--region", "us-east-1,eu-west-1", "--json")
    assert result.exit_code == 1
    assert result.json["matrix"][0]["regions"] == ["us-east-1"]
    assert [error["scope"] for error in result.json["errors"]] == ["catalogue/eu-west-1"]


def test_a_catalogue_is_read_whole_across_pages(eks, eksbot):
    list_catalogue(eks)
    eks.release("aws-ebs-csi-driver", "v1.4.0-eksbuild.preview", ["1.33"])
    eks.page_size = 1
    assert len(eksbot("versions", "kube-proxy", "--json").json["versions"]) == 18
    assert "1.34 v1.12.4-eksbuild.18 v1.13.2-eksbuild.21" in " ".join(
        eksbot("matrix", "coredns").stdout.split()
    )
    assert "cannot be ordered, so it is never a target" in eksbot("versions", "ebs").stdout


def test_the_real_catalogue_is_read_whole_across_pages(recordings, eks, eksbot):
    addons = json.loads((recordings / "catalogue/all-2026-08-22.json").read_text())["addons"]
    eks.set_catalogue(addons)
    eks.page_size = 10
    assert len(eksbot("versions", "kube-proxy", "--json").json["versions"]) == 264
    assert "1.34 v1.12.4-eksbuild.18 v1.13.2-eksbuild.21" in " ".join(
        eksbot("matrix", "coredns").stdout.split()
    )
    assert "cannot be ordered, so it is never a target" in eksbot("versions", "ebs").stdout
