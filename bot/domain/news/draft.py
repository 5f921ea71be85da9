"""One team's cards for one add-on, while the planner changes them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.domain.fleet.clusters import by_name
from bot.domain.ids import new_id
from bot.domain.news.announced import AnnouncedVersions
from bot.domain.news.cards import Card, Entry, EntryStatus, Kind, ReplyKind, ThreadReply


@dataclass(frozen=True)
class Rollouts:
    """The upgrades that a newer version must not take off their card."""

    begun: Collection[str] = ()  # Targets that were approved, or reached in an earlier environment.
    running: Collection[tuple[str, str]] = ()  # Clusters in an approved plan, with its target.


@dataclass
class Slot:
    """An entry as it is being changed, and the card that it is on."""

    card: Card
    entry: Entry

    def close(self, standing: EntryStatus) -> None:
        self.entry = replace(self.entry, standing=standing)


class Draft:
    def __init__(
        self, announced: AnnouncedVersions, cards: Sequence[Card], rollouts: Rollouts, now: datetime
    ) -> None:
        self.rollouts, self.now = rollouts, now
        self.told = dict(announced.clusters)  # By cluster.
        self.earlier = tuple(sorted(cards, key=lambda card: card.created_at))
        self.slots: dict[str, list[Slot]] = {}  # By cluster, oldest card first.
        self.fallbacks: dict[tuple[str, str], set[str | None]] = {}  # By card and lost target.
        self._announced = announced
        self._cards = list(self.earlier)
        self._replies: dict[str, dict[str, ThreadReply]] = {}  # By card and key.
        for card in self.earlier:
            for entry in card.entries:
                self.add(card, entry)

    @property
    def announced(self) -> AnnouncedVersions:
        return replace(self._announced, clusters=self.told)

    def cards(self) -> list[tuple[Card, list[ThreadReply]]]:
        entries: dict[str, list[Entry]] = {card.id: [] for card in self._cards}
        for cluster in sorted(self.slots, key=by_name):
            for slot in self.slots[cluster]:
                entries[slot.card.id].append(slot.entry)
        return [
            (replace(c, entries=tuple(entries[c.id])), [*self._replies.get(c.id, {}).values()])
            for c in self._cards
        ]

    def add(self, card: Card, entry: Entry) -> None:
        self.slots.setdefault(entry.cluster, []).append(Slot(card, entry))

    def drop_closed(self, card: Card, cluster: str) -> None:
        slots = self.slots.get(cluster, ())
        self.slots[cluster] = [s for s in slots if s.card is not card or s.entry.is_open]

    def open_slots(self, cluster: str) -> list[Slot]:
        return [slot for slot in self.slots.get(cluster, ()) if slot.entry.is_open]

    def reply(
        self, card: Card, kind: ReplyKind, subject: str | None, text: str, broadcast: bool = False
    ) -> None:
        reply = ThreadReply.about(kind, subject, text, broadcast)
        self._replies.setdefault(card.id, {})[reply.key] = reply

    def has_begun(self, slot: Slot) -> bool:
        return slot.entry.target in self.rollouts.begun

    def new_card(self) -> Card:
        """All the news of one round shares a card."""
        if len(self._cards) == len(self.earlier):
            team, addon = self._announced.team, self._announced.addon
            self._cards.append(
                Card(new_id(team, addon, self.now), team, addon, Kind.NEWS, self.now, ())
            )
        return self._cards[-1]
