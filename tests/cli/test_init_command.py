import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest

from bot.cli.cdk_project import QUALIFIER, read_context
from bot.config.load import load, loads
from bot.domain.fleet.policy import Apply
from bot.slack.manifest import manifest, scopes
from tests.support.slack_manifest import MANIFEST

IDS = ("--workspace", "T0123ABCD", "--channel", "C0123ABCD")


def placed(eksbot):
    return {
        c["name"]: c["environments"] for c in eksbot("check", "--live", "--json").json["clusters"]
    }


def run_app(folder):
    """Runs the `app` of a cdk.json as CDK does, and returns its complaint."""
    app = json.loads((folder / "cdk.json").read_text())["app"]
    environ = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[2])}
    return subprocess.run(
        app, shell=True, cwd=folder, env=environ, capture_output=True, text=True
    ).stderr


def test_it_writes_a_valid_start_that_can_change_nothing(eksbot, add_cluster):
    add_cluster("a", tags={"Env": "Production"})
    add_cluster("b", tags={"Env": "prod"})
    add_cluster("c", tags={"Env": 'QA: "off" # 1.30'})
    add_cluster("d")

    result = eksbot("init", *IDS)

    assert result.exit_code == 0
    assert placed(eksbot) == {"a": ["prod"], "b": ["prod"], "c": ["qa-off-1-30"], "d": []}
    assert not load("eksbot.yaml").uses(Apply.API)
    assert json.loads(Path("cdk.json").read_text())["app"].endswith(" -m infra")


def test_without_tags_it_goes_by_names_and_non_prod_is_not_prod(eksbot, add_cluster):
    for name in ("eu-prod", "non-prod-eu", "dev-1"):
        add_cluster(name)

    eksbot("init", *IDS)

    assert placed(eksbot) == {"eu-prod": ["prod"], "non-prod-eu": ["nonprod"], "dev-1": ["dev"]}


def test_it_overwrites_nothing(eksbot, configure):
    configure()
    Path("cdk.json").write_text("mine")
    before = Path("eksbot.yaml").read_text()

    result = eksbot("init", "--json")

    assert result.json["kept"] == ["cdk.json", "eksbot.yaml"]
    assert (Path("cdk.json").read_text(), Path("eksbot.yaml").read_text()) == ("mine", before)


@pytest.mark.parametrize("package", ["infra", "lambdas", "bot"])
def test_the_app_runs_beside_a_teams_own_package(eksbot, package):
    Path(package).mkdir()
    for name in ("__init__.py", "__main__.py"):
        Path(package, name).write_text("raise SystemExit('not eksbot')")
    eksbot("init", *IDS)
    Path("eksbot.yaml").unlink()  # So that it stops before the slow part.

    assert run_app(Path()).startswith("eksbot.yaml: cannot be read")


@pytest.mark.parametrize("app", ["npx ts-node bin/shop.ts", "python -m infra"])
def test_beside_another_app_it_deploys_from_a_folder_of_its_own(eksbot, app):
    Path("infra").mkdir()
    Path("infra/__main__.py").touch()
    theirs = {"app": app, "context": {"table": "orders", QUALIFIER: "acme"}}
    Path("cdk.json").write_text(json.dumps(theirs))

    result = eksbot("init", *IDS, "--json")

    assert "(cd eksbot-cdk && npx aws-cdk deploy)" in result.json["next"]
    assert json.loads(Path("cdk.json").read_text()) == theirs
    assert read_context(Path("eksbot-cdk/cdk.json")) == {"cli-telemetry": False, QUALIFIER: "acme"}
    Path("eksbot.yaml").write_text("regions: [")
    assert run_app(Path("eksbot-cdk")).startswith("../eksbot.yaml:1: ")


def test_a_cdk_json_from_an_earlier_release_is_still_eksbots(eksbot):
    Path("cdk.json").write_text('{"app": "python -m infra"}')

    assert "npx aws-cdk deploy" in eksbot("init", *IDS, "--json").json["next"]
    assert not Path("eksbot-cdk").exists()


def test_a_configuration_by_another_name_is_the_one_that_is_deployed(eksbot):
    result = eksbot("init", *IDS, "--config", "my bot.yaml", "--json")
    Path("my bot.yaml").unlink()

    assert result.json["next"][-1] == "eksbot setup --config 'my bot.yaml'"
    assert run_app(Path()).startswith("my bot.yaml: cannot be read")


def test_a_notify_only_app_has_no_command_and_no_url(eksbot, configure):
    configure("notify_only: true", teams="{platform: {channel: C1, approvers: S1}}")
    eksbot("init")

    app = json.loads(Path("slack-manifest.json").read_text())

    jsonschema.validate(app, MANIFEST)
    assert "https:" not in json.dumps(app)
    assert app["oauth_config"]["scopes"]["bot"] == [
        "channels:history",
        "chat:write",
        "groups:history",
    ]


def test_a_channel_name_is_refused_with_where_to_find_the_id(eksbot):
    result = eksbot("init", "--workspace", "T1", "--channel", "#platform")

    assert result.exit_code == 2
    assert "app.slack.com/client/WORKSPACE/CHANNEL" in result.stderr
    assert list(Path().iterdir()) == []


def test_the_manifest_fits_the_real_schema(recordings):
    schema = json.loads((recordings / "slack/manifest.schema.json").read_text())
    start = "slack: {workspaces: T1}\nregions: us-east-1\nteams: {a: {channel: C1, approvers: S1}}"

    jsonschema.validate(manifest(loads(start), "https://example.com/slack/events"), schema)
    jsonschema.validate(manifest(loads(f"{start}\nnotify_only: true"), None), schema)


@pytest.mark.parametrize(("approver", "extra"), [("U1", []), ("S1", ["usergroups:read"])])
def test_the_manifest_is_valid_and_asks_only_for_what_is_used(approver, extra):
    team = f"{{channel: C1, approvers: {approver}}}"
    config = loads(f"slack: {{workspaces: T1}}\nregions: us-east-1\nteams: {{a: {team}}}")

    jsonschema.validate(manifest(config, "https://example.com/slack/events"), MANIFEST)

    assert scopes(config) == [
        "channels:history",
        "chat:write",
        "commands",
        "groups:history",
        *extra,
        "users:read",
    ]
