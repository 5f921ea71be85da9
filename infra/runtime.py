"""Which Lambda runtime to build for. Bytecode can only be made by a Python of that version."""

import os
import subprocess
import sys

from msgspec import Struct

RUNTIMES = ("python3.14", "python3.13", "python3.12", "python3.11")
ARCHITECTURES = {"arm64": "aarch64", "x86_64": "x86_64"}

UV = (sys.executable, "-m", "uv")
_OWN_RUNTIME = f"python{sys.version_info.major}.{sys.version_info.minor}"


class ToolFailed(Exception):
    pass


class Target(Struct, frozen=True):
    runtime: str
    architecture: str
    interpreter: str | None  # None: the bundle goes without bytecode.

    @property
    def version(self) -> str:
        return self.runtime.removeprefix("python")

    @property
    def platform(self) -> str:
        # python3.11 runs on Amazon Linux 2, and later runtimes on Amazon Linux 2023.
        libc = "manylinux2014" if self.runtime == "python3.11" else "manylinux_2_34"
        return f"{ARCHITECTURES[self.architecture]}-{libc}"

    def describe(self) -> str:
        said = f"Bundling for {self.runtime} on {self.architecture}"
        if not self.interpreter:
            return (
                f"{said}, NOT precompiled: no Python {self.version} could be found or fetched. "
                "Cold starts will be slower, and may miss Slack's 3 seconds."
            )
        if self.runtime != RUNTIMES[0]:
            return (
                f"{said}, precompiled. The newest runtime, {RUNTIMES[0]}, needs that Python here."
            )
        return f"{said}, precompiled."


def choose_target(runtime: str | None = None, architecture: str = "arm64") -> Target:
    """An older runtime with bytecode starts about twice as fast as the newest without."""
    wanted = runtime or RUNTIMES[0]
    if interpreter := _interpreter(wanted, fetch=True):
        return Target(wanted, architecture, interpreter)
    for older in () if runtime else RUNTIMES[1:]:
        if interpreter := _interpreter(older, fetch=False):
            return Target(older, architecture, interpreter)
    return Target(wanted, architecture, None)


def run(*command: str, timeout: int = 600, **variables: str) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | variables, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolFailed(str(error)) from error
    if done.returncode:
        raise ToolFailed((done.stderr or done.stdout).strip())
    return done.stdout.strip()


def _interpreter(runtime: str, fetch: bool) -> str | None:
    if runtime == _OWN_RUNTIME:
        return sys.executable
    version = runtime.removeprefix("python")
    try:
        return run(
            *(*UV, "run", "--no-project", "--python", f"cpython@{version}"),
            *(() if fetch else ("--no-python-downloads",)),
            *("python", "-c", "import sys; print(sys.executable)"),
            timeout=120,
            PYENV_VERSION=version,  # pyenv's shims hide the versions that are not selected.
        )
    except ToolFailed:
        return None
