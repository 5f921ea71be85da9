"""Reads the items of formats 1 and 2 as plain JSON.

In format 1 the body is the record. In format 2 it is a patch on a snapshot, which is kept in the
partition `pages`: a list of the snapshot's byte ranges, and of text that is new.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from bot.adapters.store.items import ARCHIVE, FORMAT, Item, format_of
from bot.adapters.store.requests import TableRequests
from bot.app.context import log

Json = dict[str, Any]
PAGES = "pages"


class OldItems:
    def __init__(self, requests: TableRequests) -> None:
        self._requests = requests
        self.damaged: dict[str, Item] = {}  # By name.

    def of_kind(self, partition: str, prefix: str = "") -> Iterator[Item]:
        requests = self._requests
        found = requests.starting_with(partition, prefix) if prefix else requests.query(partition)
        return (item for item in found if 0 < format_of(item) < FORMAT)

    def records(self, partition: str, prefix: str) -> Iterator[Json]:
        """Those that can be read."""
        for item in self.of_kind(partition, prefix):
            with self.skipping_damage(item):
                yield self.json_of(item)

    def plan(self, id: str) -> Item | None:
        for partition in ("plans", ARCHIVE + "plans"):
            if item := next(self.of_kind(partition, f"plan#{id}#"), None):
                return item
        return None

    def json_of(self, item: Item) -> Json:
        text = zlib.decompress(item["body"]["B"])
        if PAGES in item:
            id = item[PAGES]["S"]
            pages = self._requests.starting_with(PAGES, f"page#{id}#")
            snapshot = b"".join(page["body"]["B"] for page in pages)
            if not id.endswith(sha256(item["sk"]["S"].encode() + snapshot).hexdigest()[:32]):
                raise ValueError("one of its pages is missing or damaged")
            base, patch = zlib.decompress(snapshot), json.loads(text)
            text = b"".join(p.encode() if isinstance(p, str) else base[p[0] : p[1]] for p in patch)
        return dict(json.loads(text))

    @contextmanager
    def skipping_damage(self, item: Item) -> Iterator[None]:
        """An item that cannot be decoded is left as it is, and holds up no other."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, zlib.error):
            name = f"{item['pk']['S']}/{item['sk']['S']}"
            log.exception("a stored item could not be moved", extra={"item": name})
            self.damaged[name] = item
