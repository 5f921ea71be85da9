"""Whether the table is in this release's format.

The marker is the item in which earlier releases kept blocks and freezes. They read it before each
step and each answer, so once it has a format that they refuse, they can do nothing more.
"""

from bot.adapters.store.items import FORMAT, MIGRATION, MOVED, Item, format_of
from bot.adapters.store.requests import TableRequests

MARKER: Item = {"pk": {"S": "fleet"}, "sk": {"S": "controls#"}}
MOVING = "eksbot has been upgraded, and is moving its data. Try again in a minute."
# Every release writes this on its notifier's first pass, before any card or plan.
_REVISION: Item = {"pk": {"S": "news"}, "sk": {"S": "revision#"}}


class Marker:
    def __init__(self, requests: TableRequests) -> None:
        self._requests, self._is_finished = requests, False

    def is_finished(self) -> bool:
        """A new table has nothing to move. Once this is true, it costs no more reads."""
        if not self._is_finished:
            # In this order, since a migration writes the marker before it rewrites the revision.
            revision = self._requests.get(_REVISION)
            if marker := self._requests.get(MARKER):
                self._is_finished = marker.get(MIGRATION) == MOVED
            else:
                self._is_finished = not revision or not 0 < format_of(revision) < FORMAT
        return self._is_finished
