"""Writes one commit. Until a branch points to it, it is invisible, so repeating is harmless."""

from base64 import b64encode
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import suppress

from bot.adapters.github.files import EXECUTABLE, PLAIN
from bot.adapters.github.remote import GitObject, Remote
from bot.app.advance.forge import RepositoryFiles


def commit(
    remote: Remote, snapshot: RepositoryFiles, changed: Mapping[str, bytes], message: str
) -> str:
    entries = [
        {
            "path": path,
            "mode": EXECUTABLE if path in snapshot.executable else PLAIN,
            "type": "blob",
            **_content(remote, content),
        }
        for path, content in sorted(changed.items())
    ]
    tree = _create(remote, "trees", base_tree=snapshot.tree, tree=entries)
    return _create(remote, "commits", message=message, tree=tree, parents=[snapshot.commit])


def _content(remote: Remote, content: bytes) -> dict[str, str]:
    # Plain text rides in the tree: a request for each file would meet the limit of 80 writes a
    # minute. The rest goes as base64, which nothing on the way can reinterpret.
    if not content.startswith(BOM_UTF8) and b"\0" not in content:
        with suppress(UnicodeDecodeError):
            return {"content": content.decode()}
    return {"sha": _create(remote, "blobs", content=b64encode(content).decode(), encoding="base64")}


def _create(remote: Remote, kind: str, **body: object) -> str:
    return remote.call("POST", f"/git/{kind}", body).read(GitObject).sha
