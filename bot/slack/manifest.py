"""The Slack app's manifest, with the least scopes that a configuration needs."""

import json
from typing import Any
from urllib.parse import quote

from bot.config.model import Config

PLACEHOLDER_URL = "https://eksbot.invalid/slack/events"


def groups_of(config: Config) -> list[str]:
    if not config.takes_presses:
        return []
    ids = {*config.admins, *(id for team in config.teams for id in team.approvers)}
    return sorted(id for id in ids if id.startswith("S"))


def scopes(config: Config) -> list[str]:
    # History is how a post whose outcome is unknown is found, rather than sent twice. A channel's
    # id does not tell whether it is private, so both kinds are needed.
    needed = ["channels:history", "chat:write", "groups:history"]
    needed += ["commands"] if config.takes_presses else []
    needed += ["usergroups:read"] if groups_of(config) else []
    # Only users.info says who is a guest, and which organization a presser belongs to.
    needed += ["users:read"] if config.takes_presses else []
    return sorted(needed)


def manifest(config: Config, url: str | None) -> dict[str, Any]:
    """`url` is None for an install that Slack cannot reach."""
    command = {
        "command": "/eks",
        "url": url,
        "description": "EKS add-on versions and upgrades",
        "usage_hint": "addons prod",
        "should_escape": False,
    }
    commands: dict[str, Any] = {"slash_commands": [command]} if url else {}
    return {
        "display_information": {
            "name": "eksbot",
            "description": "Tells you when AWS blesses an EKS add-on version, and upgrades it.",
        },
        "features": {"bot_user": {"display_name": "eksbot"}} | commands,
        "oauth_config": {"scopes": {"bot": scopes(config)}},
        "settings": {
            "interactivity": {"is_enabled": bool(url)} | ({"request_url": url} if url else {}),
            "org_deploy_enabled": False,
            "socket_mode_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def creation_link(app: dict[str, Any]) -> str:
    encoded = quote(json.dumps(app, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={encoded}"
