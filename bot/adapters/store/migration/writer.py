"""A migration's writes, gathered into few transactions."""

from collections.abc import Sequence
from datetime import datetime

from bot.adapters.store.chunks import cut
from bot.adapters.store.items import ARCHIVE, Item, encode
from bot.adapters.store.requests import Action, TableRequests
from bot.app.ports import MOST_WRITES, Clock

_MOST_BYTES = 1_000_000  # Before a group is added, which leaves 3 MB for that group.


class OutOfTime(Exception):
    pass


class Writer:
    """Raises OutOfTime after the first write that ends too late, so that each try gets further."""

    def __init__(self, requests: TableRequests, clock: Clock, until: datetime) -> None:
        self._requests, self._clock, self._until = requests, clock, until
        self._waiting: list[Action] = []
        self._bytes = 0

    def add(self, together: Sequence[Action]) -> None:
        if len(self._waiting) + len(together) > MOST_WRITES or self._bytes > _MOST_BYTES:
            self.flush()
        self._waiting += together
        self._bytes += sum(len(a["Item"]["body"]["B"]) for verb, a in together if verb == "Put")

    def flush(self) -> None:
        actions, self._waiting, self._bytes = self._waiting, [], 0
        self.write(actions)

    def write(self, together: Sequence[Action]) -> None:
        self._requests.write(together)
        if together and self._clock.now() >= self._until:
            raise OutOfTime


def key(item: Item) -> Item:
    return {"pk": item["pk"], "sk": item["sk"]}


def revision(item: Item | None) -> int:
    return int(item.get("rev", {}).get("N", 0)) if item else 0


def as_read(item: Item | None) -> Item:
    """The condition that nobody has written the item since, whichever release they run."""
    if not item:
        return {"ConditionExpression": "attribute_not_exists(pk)"}
    if "rev" not in item:
        return {"ConditionExpression": "attribute_not_exists(rev)"}
    return {"ConditionExpression": "rev = :rev", "ExpressionAttributeValues": {":rev": item["rev"]}}


def unchanged(item: Item) -> Action:
    return "ConditionCheck", {"Key": key(item), **as_read(item)}


def deleting(item: Item) -> Action:
    return "Delete", {"Key": key(item)}


def putting(record: object, archived: bool = False) -> list[Action]:
    return [("Put", {"Item": item}) for item in cut(encode(record, archived))]


def replacing(old: Item | None, record: object) -> list[Action]:
    (verb, head), *chunks = putting(record, bool(old and is_archived(old)))
    return [(verb, head | as_read(old)), *chunks]


def is_archived(item: Item) -> bool:
    return bool(item["pk"]["S"].startswith(ARCHIVE))
