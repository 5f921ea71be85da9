"""Our reading of what Slack accepts in the parts of an app's manifest that eksbot uses."""


def _object(*required, **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


_TEXT, _SWITCH = {"type": "string"}, {"type": "boolean"}
_URL = _TEXT | {"pattern": "^https://"}
_COMMAND = _object(
    "command",
    "description",
    command=_TEXT | {"pattern": "^/", "maxLength": 32},
    url=_URL,
    description=_TEXT,
    usage_hint=_TEXT,
    should_escape=_SWITCH,
)
MANIFEST = _object(
    "display_information",
    display_information=_object(
        "name", name=_TEXT | {"maxLength": 35}, description=_TEXT | {"maxLength": 140}
    ),
    features=_object(
        bot_user=_object("display_name", display_name=_TEXT),
        slash_commands={"type": "array", "items": _COMMAND},
    ),
    oauth_config=_object(scopes=_object(bot={"type": "array", "items": _TEXT})),
    settings=_object(
        interactivity=_object("is_enabled", is_enabled=_SWITCH, request_url=_URL),
        org_deploy_enabled=_SWITCH,
        socket_mode_enabled=_SWITCH,
        token_rotation_enabled=_SWITCH,
    ),
)
