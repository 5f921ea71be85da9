"""The one folder that every function runs from, built without Docker."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from bot.adapters.config_json import dump_config
from bot.config.model import Config
from infra.permissions import SERVICES
from infra.runtime import UV, Target, run
from lambdas.settings import BUNDLED_CONFIG

_ROOT = Path(__file__).resolve().parent.parent
_LOCK = _ROOT / "infra" / "requirements.txt"


class Bundle(Struct, frozen=True):
    folder: Path  # Named for all that went into it.
    target: Target


def build_bundle(config: Config, target: Target, cache: Path) -> Bundle:
    """Reuses what `cache` holds: a change of code or configuration installs nothing again."""
    recipe = f"{target.runtime} {target.platform} {bool(target.interpreter)} {SERVICES}"
    basis = _digest([recipe.encode(), _LOCK.read_bytes(), Path(__file__).read_bytes()])
    files = {**_sources(), BUNDLED_CONFIG.name: dump_config(config)}
    whole = _digest([basis.encode(), *(p for n, c in files.items() for p in (n.encode(), c))])

    def assemble(folder: Path) -> None:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        _compile(folder, target)
        libraries = _once(cache / f"libraries-{basis}", lambda empty: _install(empty, target))
        shutil.copytree(libraries, folder, dirs_exist_ok=True)
        # CDK zips files with the modes that they have, and Lambda reads them as another user.
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)

    return Bundle(_once(cache / f"bundle-{whole}", assemble), target)


def _sources() -> dict[str, bytes]:
    paths = sorted(path for package in ("bot", "lambdas") for path in (_ROOT / package).rglob("*"))
    return {
        path.relative_to(_ROOT).as_posix(): path.read_bytes()
        for path in paths
        if path.suffix in (".py", ".json") and not path.is_relative_to(_ROOT / "bot" / "cli")
    }


def _install(folder: Path, target: Target) -> None:
    run(
        *(*UV, "pip", "install", "--quiet", "--python", sys.executable, "--target", str(folder)),
        *("--python-platform", target.platform, "--python-version", target.version),
        *("--only-binary", ":all:", "--require-hashes", "--no-deps", "--link-mode", "copy"),
        *("--no-compile-bytecode", "--requirements", str(_LOCK)),
    )
    shutil.rmtree(folder / "bin", ignore_errors=True)  # Its scripts name this machine's Python.
    (folder / ".lock").unlink(missing_ok=True)
    # botocore lists every model before its first client, and no role may call the others.
    for model in (folder / "botocore" / "data").iterdir():
        if model.is_dir() and model.name not in SERVICES:
            shutil.rmtree(model)
    _compile(folder, target)


def _compile(folder: Path, target: Target) -> None:
    """CDK's zips carry 1980 dates, by which ordinary bytecode would be stale."""
    if target.interpreter:
        run(
            *(target.interpreter, "-I", "-m", "compileall", "-q", "-j", "0"),
            *("--invalidation-mode", "unchecked-hash"),
            *("-s", str(folder), "-p", "/var/task", str(folder)),
        )


def _once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """The folder appears whole or not at all, so an interrupted build is never reused."""
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=folder.parent) as scratch:
            partial = Path(scratch, folder.name).resolve()
            partial.mkdir()
            fill(partial)
            if not folder.is_dir():
                partial.rename(folder)
    return folder


def _digest(parts: Iterable[bytes]) -> str:
    return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()[:24]
