"""eksbot's cdk.json: where it is, what `init` puts in it, and what it says."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bot.config.model import Config
from bot.domain.errors import BadRequest
from bot.domain.fleet.addon_roles import ADDON_ROLE_FORM, COMMON_ADDON_ROLES

CDK_JSON = Path("cdk.json")
QUALIFIER = "@aws-cdk/core:bootstrapQualifier"

# With `--app`, eksbot would get the other app's context, whose `table` or `subnets` is not ours.
_BESIDE_ANOTHER_APP = Path("eksbot-cdk", CDK_JSON)
# These describe the account rather than the app, so eksbot needs them too.
_ACCOUNT_CONTEXT = (QUALIFIER, "@aws-cdk/core:permissionsBoundary")


def find_cdk_json() -> Path:
    """Where eksbot's is, or belongs."""
    return CDK_JSON if not CDK_JSON.exists() or _is_ours() else _BESIDE_ANOTHER_APP


def new_cdk_json(path: Path, config_file: Path) -> dict[str, Any]:
    # -P keeps the working folder off sys.path, where a team's own `infra` or `lambdas` may be.
    app = f"{_python()} -P -m infra"
    if (config := os.path.relpath(config_file, path.parent)) != "eksbot.yaml":
        app += f" --config {shlex.quote(config)}"
    neighbour = _read_leniently(CDK_JSON).get("context") if path != CDK_JSON else None
    shared = {
        key: neighbour[key]
        for key in _ACCOUNT_CONTEXT
        if isinstance(neighbour, dict) and key in neighbour
    }
    return {"app": app, "versionReporting": False, "context": {"cli-telemetry": False, **shared}}


def cdk_command(verb: str) -> str:
    """The command that does this to eksbot from the working folder, and to no other app."""
    folder = find_cdk_json().parent
    return f"npx aws-cdk {verb}" if folder == Path() else f"(cd {folder} && npx aws-cdk {verb})"


def read_context(path: Path, overrides: str = "{}") -> dict[str, Any]:
    """`overrides` is JSON, as the CDK CLI hands it to an app."""
    try:
        saved = json.loads(path.read_bytes()) if path.exists() else {}
        return dict(saved.get("context", {}) | json.loads(overrides))
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise BadRequest(f"{path}: the context cannot be read: {error}") from error


def context_text(context: Mapping[str, Any], key: str, form: str, wanted: str) -> str | None:
    """A value as `-c` would give it: a list has commas between its items."""
    if key not in context:
        return None
    value = context[key]
    if isinstance(value, list):
        value = ",".join(map(str, value))
    text = re.sub(r"\s*,\s*", ",", value) if isinstance(value, str) else json.dumps(value)
    if not re.fullmatch(form, text):
        raise BadRequest(f"The context value `{key}` must be {wanted}, not {text!r}.")
    return text


def context_list(context: Mapping[str, Any], key: str, item: str, wanted: str) -> tuple[str, ...]:
    text = context_text(context, key, f"{item}(,{item})*", f"{wanted} with commas between")
    return tuple(dict.fromkeys(text.split(","))) if text else ()


def with_context(config: Config, context: Mapping[str, Any]) -> Config:
    """The configuration as it is deployed: `addonRoles` is another way to set `addon_roles`."""
    roles = context_list(context, "addonRoles", ADDON_ROLE_FORM, "role ARNs")
    if roles and config.addon_roles not in (COMMON_ADDON_ROLES, roles):
        raise BadRequest(
            "The context value `addonRoles` differs from `addon_roles` in the configuration. "
            "Keep one of them."
        )
    return replace(config, addon_roles=roles or config.addon_roles)


def _is_ours() -> bool:
    app = str(_read_leniently(CDK_JSON).get("app"))
    if not re.search(r"\s-m\s+infra(\s|$)", app):
        return False
    # Without -P that runs the `infra` in this folder, which is eksbot's only in a clone.
    shadowed = any(Path(name).exists() for name in ("infra/__main__.py", "infra.py"))
    return "-P" in app.split() or not shadowed or Path("bot/config/eksbot.schema.json").exists()


def _read_leniently(path: Path) -> dict[str, Any]:
    """For a file that may be another app's, whose mistakes are not ours to report."""
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return saved if isinstance(saved, dict) else {}


def _python() -> str:
    """Plain `python` where that is this one, so that cdk.json can be shared."""
    found = shutil.which("python")
    same = found and Path(found).parent == Path(sys.executable).parent
    return "python" if same else shlex.quote(sys.executable)
