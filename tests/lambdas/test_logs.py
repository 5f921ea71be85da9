"""In a new process, because logging is set up once in each."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# Lambda's runtime puts a handler on the root logger, which must not repeat a line.
TWO_INVOCATIONS = """
import logging, sys
from bot.app.context import log
from lambdas.wiring import entry_point
from sandbox.deployment import Invocation
logging.basicConfig(stream=sys.stdout)

def handle(event, context):
    log.debug("detail")
    log.info("approve", extra={"correlation_id": "plan", "user": "U1"})

handler = entry_point(lambda wiring: handle)
for id in ("first", "second"):
    handler({"body": "response_url=secret"}, Invocation("slack", id))
"""


def test_each_line_is_json_that_names_its_invocation_and_no_event_is_logged(bot):
    bot.configure()
    environ = os.environ | bot.deployment.environ | {"POWERTOOLS_LOGGER_LOG_EVENT": "true"}

    printed = subprocess.check_output([sys.executable, "-c", TWO_INVOCATIONS], env=environ)

    fields = ("message", "correlation_id", "user", "function_request_id", "cold_start")
    assert [tuple(map(json.loads(line).get, fields)) for line in printed.splitlines()] == [
        ("approve", "plan", "U1", "first", True),
        ("approve", "plan", "U1", "second", False),
    ]
