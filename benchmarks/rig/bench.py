"""What the rows share, each made once and only if it is needed."""

import compileall
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from benchmarks.results import CannotRun
from benchmarks.rig.catalogues import choose_catalogue
from benchmarks.rig.fleets import TYPICAL, Shape
from benchmarks.rig.stage import Cycle, Stage
from benchmarks.rig.workers import Workers
from infra.bundle import Bundle, build_bundle
from infra.runtime import RUNTIMES, choose_target
from sandbox.emulator import Emulator

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "build" / "benchmarks"
_RUNTIME_CLIENT = ("awslambdaric", "runtime_client", "simplejson")


class Bench(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._runtime = f"python3.{sys.version_info.minor}"
        if sys.platform != "linux" or self._runtime not in RUNTIMES:
            raise CannotRun("the bundle runs only on Linux, with a Python that Lambda has.")
        self.catalogue_origin, self.catalogue = choose_catalogue()
        self._stages: dict[Shape, Stage] = {}
        self._polled: dict[Shape, tuple[Workers, Cycle]] = {}
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="eksbot-bench-")))

    @cached_property
    def bundle(self) -> Bundle:
        """Each stage names its own configuration in the environment, so one bundle serves all."""
        architecture = "arm64" if platform.machine() == "aarch64" else "x86_64"
        built = build_bundle(TYPICAL.config(), choose_target(self._runtime, architecture), CACHE)
        # Only the libraries are worth keeping for the next run.
        return Bundle(Path(shutil.move(built.folder, self.scratch)), built.target)

    def new_stage(self, shape: Shape) -> Stage:
        path = (self.bundle.folder, self._runtime_client)
        return Stage(self._emulator, shape, self.catalogue, path)

    def stage(self, shape: Shape) -> Stage:
        """After its first poll, which takes the fleet in and reads what `ready` needs."""
        if shape not in self._stages:
            self._stages[shape] = stage = self.enter_context(self.new_stage(shape))
            workers = self.enter_context(stage.workers())
            self._polled[shape] = workers, stage.poll(workers)
        return self._stages[shape]

    def first_poll(self, shape: Shape) -> Cycle:
        self.stage(shape)
        return self._polled[shape][1]

    def poll_again(self, shape: Shape) -> Cycle:
        return self.stage(shape).poll(self._polled[shape][0])

    @cached_property
    def _emulator(self) -> Emulator:
        return self.enter_context(Emulator())

    @cached_property
    def _runtime_client(self) -> Path:
        return self.package("runtime", _RUNTIME_CLIENT)

    def package(self, name: str, modules: Iterable[str]) -> Path:
        """A folder with only these of the installed modules, precompiled."""
        folder = self.scratch / name
        folder.mkdir()
        for module in modules:
            if not (spec := find_spec(module)) or not spec.origin:
                raise CannotRun(f"{module} is not installed. `make bench` installs it.")
            if spec.submodule_search_locations:
                shutil.copytree(Path(spec.origin).parent, folder / module)
            else:
                shutil.copy(spec.origin, folder)
        compileall.compile_dir(folder, quiet=2)
        return folder
