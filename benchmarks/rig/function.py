"""A function in a process of its own, under awslambdaric, behind a loopback Runtime API."""

import json
import os
import queue
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

from msgspec import Struct

from benchmarks.results import WrongAnswer, check
from infra.sizes import A_WHOLE_CPU, MEGABYTES
from lambdas.wiring import Event
from sandbox.services.server import HangUp, Request, Response, Server

_LONGEST_SECONDS = 300


class Invoked(Struct, frozen=True):
    function: str
    result: Event
    seconds: float  # For the first, from before the process was started.
    cpu_seconds: float
    peak_megabytes: float  # Of the process, so far.
    log_bytes: int

    @property
    def seconds_on_lambda(self) -> float:
        """With the CPU's part stretched by the function's share of one."""
        return self.seconds + self.cpu_seconds * (A_WHOLE_CPU / MEGABYTES[self.function] - 1)


class Function(ExitStack):
    """As on Lambda, the process starts with the first event and stays for the next."""

    def __init__(
        self, name: str, handler: str, path: Sequence[Path], environ: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._name, self._handler, self._folder = name, handler, path[0]
        self._events: queue.Queue[Event | None] = queue.Queue()
        self._replies: queue.Queue[tuple[float, Request]] = queue.Queue()
        self._log = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process: subprocess.Popen[bytes] | None = None
        self._cpu_seconds, self._log_bytes = 0.0, 0
        api = self.enter_context(Server(self._runtime_api))
        self.callback(self._events.put, None)
        self._environ = {
            **environ,
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "PYTHONDONTWRITEBYTECODE": "1",  # Lambda's code folder is read-only.
            "AWS_LAMBDA_RUNTIME_API": api.url.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": name,
        }

    def invoke(self, event: Event) -> Invoked:
        began = time.perf_counter()
        self._events.put(event)
        process = self._process or self._start()
        ended, reply = self._wait(process)
        check(reply.path.endswith("/response"), f"{self._name} failed: {reply.body.decode()}")
        cpu, logged = _cpu_seconds(process.pid), os.fstat(self._log.fileno()).st_size
        invoked = Invoked(
            self._name,
            reply.json(),
            ended - began,
            cpu - self._cpu_seconds,
            _peak_megabytes(process.pid),
            logged - self._log_bytes,
        )
        self._cpu_seconds, self._log_bytes = cpu, logged
        return invoked

    def _start(self) -> subprocess.Popen[bytes]:
        # Without site-packages, nothing can be imported but what was bundled.
        command = [sys.executable, "-S", "-m", "awslambdaric", self._handler]
        self._process = process = subprocess.Popen(
            command, cwd=self._folder, env=self._environ, stdout=self._log, stderr=self._log
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _wait(self, process: subprocess.Popen[bytes]) -> tuple[float, Request]:
        for _ in range(_LONGEST_SECONDS):
            try:
                return self._replies.get(timeout=1)
            except queue.Empty:
                if process.poll() is not None:
                    break
        self._log.seek(0)
        raise WrongAnswer(f"{self._name} did not answer: {self._log.read().decode()[-2000:]}")

    def _runtime_api(self, request: Request) -> Response:
        if request.method == "POST":
            self._replies.put((time.perf_counter(), request))
            return Response(202)
        if (event := self._events.get()) is None:
            raise HangUp
        arn = f"arn:aws:lambda:us-east-1:000000000000:function:{self._name}"
        headers = {
            "Content-Type": "application/json",
            "Lambda-Runtime-Aws-Request-Id": str(uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(int(time.time() + _LONGEST_SECONDS) * 1000),
            "Lambda-Runtime-Invoked-Function-Arn": arn,
        }
        return Response(200, json.dumps(event).encode(), headers)


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024
