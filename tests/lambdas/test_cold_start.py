"""A new process loads what it uses while someone waits, so a request may load only its own part."""

import subprocess
import sys
from pkgutil import resolve_name

import pytest

from bot.adapters.store.items import PLACES, place_of
from bot.slack.commands.table import COMMANDS

NEVER = (
    "bot.adapters.eks",
    "bot.adapters.github",
    "bot.app.advance",
    "bot.app.announce",
    "bot.app.messages",
    "bot.app.poll",
    "bot.cli",
    "bot.domain.pins.index",
    "bot.domain.readiness",
    "bot.domain.rollout.gates",
    "bot.slack.client",
    "bot.slack.views.card",
    "boto3",
    "jsonschema",
    "yaml",
    "zoneinfo",
)
ADDONS = """
from pkgutil import resolve_name
from bot.adapters.store.items import PLACES
from bot.slack.commands.table import COMMANDS
COMMANDS["addons"].load()
[resolve_name(kind) for kind, place in PLACES.items() if place.partition in ("fleet", "risk")]
"""
# What each request imports, and what it must leave alone besides.
REQUESTS = {
    "addons": (
        ADDONS,
        (
            "aws_lambda_powertools",
            "bot.app.reports.briefing",
            "bot.domain.news",
            "bot.domain.rollout.plans",
            "bot.slack.presses",
        ),
    ),
    "approve": (
        "import bot.slack.presses",
        (
            "bot.app.assessment",
            "bot.app.reports",
            "bot.domain.news",
            "bot.domain.rollout.situation",
            "bot.domain.versions.advice",
            "bot.slack.commands",
        ),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("request_name", REQUESTS)
def test_a_request_loads_nothing_that_only_other_work_needs(request_name):
    loads, unneeded = REQUESTS[request_name]
    script = f"import sys, lambdas.slack\n{loads}\nprint(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "bot.slack.app" in loaded
    assert [name for name in loaded if name.startswith((*NEVER, *unneeded))] == []


def test_every_command_names_a_function():
    assert all(callable(command.load()) for command in COMMANDS.values())


def test_every_stored_kind_is_named_where_it_is_defined():
    assert all(place_of(resolve_name(name)) is place for name, place in PLACES.items())
