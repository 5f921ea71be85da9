"""`eksbot-demo` as a real process, and a plain HTTP client for it."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pytest
from msgspec import Struct

from sandbox.services.slack.blocks import nodes
from sandbox.services.slack.requests import command_body, signed_headers

COMMAND = [sys.executable, "-m", "sandbox.main", "--no-browser"]
SECRET = "a-secret-for-the-tests"
WORKSPACE, CHANNEL, APPROVER = "T0123ABCD", "C0123ABCD", "U0123ABCD"


def words(message):
    return "\n".join(n["text"] for n in nodes(message["blocks"]) if isinstance(n.get("text"), str))


class Reply(Struct):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Demo(Struct):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def post(self, path, **body):
        return self.call("POST", path, json.dumps(body))

    def state(self, **query):
        return self.call("GET", f"/demo/state?{urlencode(query)}").json()

    def slash(self, text, secret=SECRET, timestamp=None):
        body = command_body(text, user=APPROVER, team=WORKSPACE, channel=CHANNEL, response_url="")
        return self.call("POST", "/slack/events", body, signed_headers(body, secret, timestamp))

    def ask(self, text):
        return words(self.slash(text).json())


@contextmanager
def running_demo(*arguments, stop=signal.SIGTERM, **environ):
    """Once stopped, it must have printed no error, and left no process or file behind."""
    with (
        TemporaryDirectory() as scratch,
        subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            env={**os.environ, "SLACK_SIGNING_SECRET": SECRET, "TMPDIR": scratch, **environ},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process,
    ):
        try:
            line = process.stdout.readline()
            ready = re.search(r"ready at http://127\.0\.0\.1:(\d+)", line)
            assert ready, line
            (emulator,) = _children(process.pid)
            yield Demo(int(ready[1]))
        finally:
            process.send_signal(stop)
            printed = process.stdout.read()
        assert (process.wait(), printed) == (0, "")
        assert list(Path(scratch).iterdir()) == []
        with pytest.raises(ProcessLookupError):
            os.kill(emulator, 0)


def _children(pid):
    # Slim Linux images have no pgrep, and macOS has no /proc.
    if (listing := Path(f"/proc/{pid}/task/{pid}/children")).exists():
        return [int(child) for child in listing.read_text().split()]
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=True)
    return [int(child) for child in found.stdout.split()]
