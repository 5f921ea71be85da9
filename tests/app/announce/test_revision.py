from datetime import timedelta

import pytest
from msgspec.structs import asdict, replace

from bot.app.announce.revision import note_configuration
from bot.config.load import loads
from bot.domain.fleet import policy

YAML = """
slack: {workspaces: [T1]}
regions: [us-east-1]
admins: [UADMIN]
environments:
  dev: {match: {tags: {env: dev}}, apply: api, auto: patch}
  prod:
    match: {tags: {env: prod}}
    apply: api
    approvals: 2
    after: dev
    soak: 24h
    window: {days: [mon, tue], from: "09:00", to: "15:00", timezone: Europe/Berlin}
teams:
  pay: {channel: CPAY, approvers: [UANA, UBEN], environments: {dev: {bake: 1h}}}
  web: {channel: CWEB, match: {names: ["web-*"]}, track: default}
"""
PAY, WEB = YAML.splitlines(keepends=True)[-2:]


@pytest.fixture
def deploy(bot):
    """Returns what that deployment adds to the audit log."""
    bot.configure()
    ctx = bot.deployment.wiring().ctx

    def deploy(config):
        before = len(bot.audit())
        note_configuration(replace(ctx, config=config))
        return [e.detail.removeprefix("eksbot.yaml changed: ") for e in bot.audit()[before:]]

    return deploy


def edited(old="", new=""):
    assert old in YAML
    return loads(YAML.replace(old, new, 1))


def in_a_release_with_a_new_setting(config, **chosen):
    class Policy(policy.Policy, frozen=True):
        patience: timedelta = timedelta(minutes=15)

    environments = {
        name: replace(env, policy=Policy(**asdict(env.policy), **chosen))
        for name, env in config.environments.items()
    }
    return replace(config, environments=environments)


@pytest.mark.parametrize(
    ("old", "new", "logged"),
    [
        ("UANA, UBEN", "UANA, UEVE", "teams.pay.approvers: added UEVE and removed UBEN"),
        ("admins: [UADMIN]", "", "admins: removed UADMIN"),
        ("approvals: 2", "approvals: 1", "environments.prod.approvals: 2 → 1"),
        ("soak: 24h", "soak: 90m", "environments.prod.soak: 1d → 90m"),
        ("{bake: 1h}", "{bake: 1h, min_age: 7d}", "teams.pay.environments.dev.min_age: 0s → 7d"),
        ("{env: prod}", "{env: [prod, live]}", "environments.prod.match.tags.env: added live"),
        (
            "track: default",
            "digest: off",
            "teams.web.digest: on → off; teams.web.track: default → unset",
        ),
        (
            WEB,
            WEB.replace("track:", "health_alerts: off, track:"),
            "teams.web.health_alerts: on → off",
        ),
        ("regions:", "images: {}\nregions:", "images: unset → as listed"),
        (WEB, "", "teams.web removed"),
        (PAY, "  ops: {channel: COPS}\n" + PAY, "teams.ops added (channel: COPS)"),
        (PAY + WEB, WEB + PAY, "the order of teams: pay, web → web, pay"),
        ("UANA, UBEN", "UBEN, UANA", None),
        ("approvals: 2", "approvals: 2\n    max_parallel: 1", None),
    ],
)
def test_only_a_real_change_is_logged_and_it_says_what_changed(deploy, old, new, logged):
    assert deploy(edited()) == ["eksbot was installed"]

    assert deploy(edited(old, new)) == ([logged] if logged else [])
    assert deploy(edited(old, new)) == []


def test_a_release_that_adds_a_setting_logs_nothing(deploy):
    deploy(edited())

    assert deploy(in_a_release_with_a_new_setting(edited())) == []


def test_more_changes_than_one_transaction_holds_are_counted(deploy):
    config = edited()
    deploy(config)
    teams = (replace(config.teams[1], name=f"t{number}") for number in range(1000))

    logged = deploy(replace(config, teams=(*config.teams, *teams)))

    assert sum(detail.count(" added ") for detail in logged) == 899
    assert logged[-1].endswith("and 101 more changes")
