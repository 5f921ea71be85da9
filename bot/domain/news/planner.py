"""What is news to a team, and which card it belongs on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.domain.fleet.clusters import by_name
from bot.domain.ids import new_id
from bot.domain.news.announced import AnnouncedVersions, Announcement
from bot.domain.news.cards import (
    Card,
    Entry,
    EntryStatus,
    Kind,
    ReplyKind,
    TeamFinding,
    ThreadReply,
)
from bot.domain.versions.ordering import above

JOIN_WITHIN = timedelta(hours=72)
PINNED_FOR = timedelta(days=45)  # Longer than any soak, yet old cards do not pile up.
OPEN_FOR = timedelta(days=180)  # For any other entry. After that the digest alone tells of it.


@dataclass(frozen=True)
class Rollouts:
    """The upgrades that a newer version must not take off their card."""

    begun: Collection[str] = ()  # Targets that were approved, or reached in an earlier environment.
    running: Collection[tuple[str, str]] = ()  # Clusters in an approved plan, with its target.


@dataclass(frozen=True)
class LateArrival:
    """A cluster that joins a card in a way that the channel must hear of."""

    cluster: str
    environment: str | None
    kubernetes: str | None = None  # Set if a control-plane upgrade brought it.


@dataclass
class _Slot:
    """An entry as it is being changed, and the card that it is on."""

    card: Card
    entry: Entry

    def close(self, standing: EntryStatus) -> None:
        self.entry = replace(self.entry, standing=standing)


class CardPlanner:
    """Works one team's findings about one add-on into its cards. It does no I/O."""

    def __init__(
        self, announced: AnnouncedVersions, cards: Sequence[Card], rollouts: Rollouts, now: datetime
    ) -> None:
        self._announced, self._rollouts, self._now = announced, rollouts, now
        self._by_cluster = dict(announced.clusters)
        self._cards = sorted(cards, key=lambda card: card.created_at)
        self._earlier = list(self._cards)
        self._homes: dict[object, Card] = {}  # The card chosen for each piece of news.
        self._slots: dict[str, list[_Slot]] = {}  # By cluster, oldest card first.
        self._fallbacks: dict[tuple[str, str], set[str | None]] = {}  # By card and lost target.
        self._replies: dict[str, dict[str, ThreadReply]] = {}  # By card and key.
        # By card. The reply says what they wait for, so it is worded once there are plans.
        self.arrivals: dict[str, list[LateArrival]] = {}
        for card in self._cards:
            for entry in card.entries:
                self._slots.setdefault(entry.cluster, []).append(_Slot(card, entry))

    @property
    def announced(self) -> AnnouncedVersions:
        return replace(self._announced, clusters=self._by_cluster)

    def cards(self) -> list[tuple[Card, list[ThreadReply]]]:
        entries: dict[str, list[Entry]] = {card.id: [] for card in self._cards}
        for cluster in sorted(self._slots, key=by_name):
            for slot in self._slots[cluster]:
                entries[slot.card.id].append(slot.entry)
        return [
            (replace(c, entries=tuple(entries[c.id])), [*self._replies.get(c.id, {}).values()])
            for c in self._cards
        ]

    def keep_only(self, present: Collection[str], suspended: Collection[str] = ()) -> None:
        """Forgets the clusters that were deleted, left the team or lost the add-on.

        The entries of `suspended` ones lapse too, but `refresh` opens them again.
        """
        kept = {*present, *suspended}
        self._by_cluster = {arn: told for arn, told in self._by_cluster.items() if arn in kept}
        for cluster in self._slots.keys() - set(present):
            for slot in (s for s in self._slots[cluster] if s.entry.is_open or s.entry.suspended):
                slot.entry = replace(slot.entry, suspended=cluster in suspended)
                slot.close(EntryStatus.LAPSED)

    def refresh(self, finding: TeamFinding) -> None:
        """Closes the entries that the cluster has reached, and brings the rest up to date."""
        for slot in self._slots.get(finding.cluster.arn, ()):
            if slot.entry.suspended:
                slot.entry = replace(slot.entry, standing=EntryStatus.OPEN, suspended=False)
        for slot in self._open(finding.cluster.arn):
            self._refresh(slot, finding)
        slots = self._open(finding.cluster.arn)
        newest = {slot.entry.target: slot for slot in slots}
        for slot in slots:
            if slot is not newest[slot.entry.target]:
                slot.close(EntryStatus.SUPERSEDED)

    def announce_if_news(self, finding: TeamFinding, first_seen: bool) -> None:
        """Decides whether a finding is news. Nothing is, the first time that a cluster is seen."""
        arn, target = finding.cluster.arn, finding.advice.target
        announcement = self._by_cluster.get(arn, Announcement())
        # The entry whose target moves with the advice.
        following = next((s for s in reversed(self._open(arn)) if not s.entry.pinned), None)
        # A lower target that stands in for a lost one is a reply on the old card, not a new card.
        fell_back = above(announcement.last, target) and (
            following or finding.fate_of(announcement.last or "")
        )
        untold = target and not (announcement.has_target(target) or fell_back or finding.rolls_back)
        way_off = None
        if first_seen and arn not in self._by_cluster:
            self._join_peers(finding)
        elif finding.trouble and not announcement.has_trouble_of(finding):
            way_off = self._announce_trouble(finding)
        elif untold and finding.watched and not finding.for_digest:
            self._announce(finding, Entry.of(finding, target))
        elif following and following.entry.target != target:
            self._retarget(following, finding)
        elif not following and target and (fallen := self._fallen_from(arn, target)):
            fallen.entry = replace(fallen.entry, standing=EntryStatus.OPEN, target=None)
            self._retarget(fallen, finding)

        # An automatic patch needs a card too, even where the track's target is another version.
        on_a_card = any(slot.entry.auto for slot in self._open(arn))
        if finding.addon.state.ill and not on_a_card:
            finding = replace(finding, auto_target=None)  # It becomes news once it has healed.
        auto = finding.auto_target
        if auto and not announcement.has_auto_target(auto) and not on_a_card:
            self._place(finding, Entry.of(finding, auto, pinned=True))
        # What is left to the digest becomes news if its verdict rises.
        shown = any(slot.entry.target == target for slot in self._open(arn))
        told = announcement.after(finding, shown or not finding.for_digest)
        # A rollback can be called off, and the trouble then needs a card of its own.
        if way_off and way_off.kind is Kind.ROLLBACK:
            told = replace(told, trouble=None)
        self._by_cluster[arn] = told

    def _join_peers(self, finding: TeamFinding) -> None:
        """A new cluster shares its peers' pin, which cannot move until it is approved too."""
        if not finding.by_pull_request or self._open(finding.cluster.arn):
            return
        place = (finding.environment, finding.installed)
        for card in reversed(self._earlier):
            for peer in card.entries:
                alike = peer.is_open and (peer.environment, peer.installed) == place
                if alike and not card.is_rollback(peer) and finding.way_to(peer.target)[0]:
                    entry = Entry.of(finding, peer.target, peer.pinned)
                    self._slots.setdefault(entry.cluster, []).append(_Slot(card, entry))
                    return

    def _forget_lost(self, lapsing: Entry, finding: TeamFinding) -> None:
        """If the team last heard that there was nothing to take, a version's return is news."""
        if not lapsing.path and (told := self._by_cluster.get(lapsing.cluster)):
            awaited = (lapsing.target, lapsing.fell_from)
            told = told.forgetting(lambda v: v in awaited or finding.fate_of(v) is not None)
            self._by_cluster[lapsing.cluster] = told

    def _open(self, cluster: str) -> list[_Slot]:
        return [slot for slot in self._slots.get(cluster, ()) if slot.entry.is_open]

    def _fallen_from(self, cluster: str, version: str) -> _Slot | None:
        """The entry that closed on a lower version while this one could not be installed."""
        done = (s for s in self._slots.get(cluster, ()) if s.entry.standing is EntryStatus.DONE)
        return next((slot for slot in done if slot.entry.fell_from == version), None)

    def _reply(
        self, card: Card, kind: ReplyKind, subject: str | None, text: str, broadcast: bool = False
    ) -> None:
        reply = ThreadReply.about(kind, subject, text, broadcast)
        self._replies.setdefault(card.id, {})[reply.key] = reply

    def _has_begun(self, slot: _Slot) -> bool:
        return slot.entry.target in self._rollouts.begun

    def _refresh(self, slot: _Slot, finding: TeamFinding) -> None:
        card, before = slot.card, slot.entry
        moved = finding.installed != before.installed
        cleared = before.trouble and not finding.trouble
        if before.reached_by(finding.installed) or (cleared and moved and not before.target):
            slot.entry = replace(before, overshot=above(finding.installed, before.target))
            return slot.close(EntryStatus.DONE)
        if card.kind is Kind.ROLLBACK and _took_later_upgrade(before, finding):
            # It was asked for from another version. The way back from this one may be nearer.
            text = f"This rollback has lapsed where {finding.installed} has been installed since."
            self._reply(card, ReplyKind.ENDED, finding.installed, text)
            return slot.close(EntryStatus.LAPSED)
        if (before.pinned or not before.target) and self._now - card.created_at > PINNED_FOR:
            self._forget_lost(before, finding)
            return slot.close(EntryStatus.LAPSED)
        running = (before.cluster, before.target) in self._rollouts.running
        if self._now - card.created_at > OPEN_FOR and not (running or finding.trouble):
            return slot.close(EntryStatus.LAPSED)
        if card.is_rollback(before):
            finding = replace(finding, available=finding.available.ignoring_age(), auto_target=None)
        slot.entry = after = before.seen(finding)
        if cleared and not moved:
            self._reply(
                card, ReplyKind.AVAILABLE, after.installed, f"{after.installed} is available again."
            )
        if after.is_default and not before.is_default:
            self._reply(
                card, ReplyKind.NEW_DEFAULT, after.target, f"{after.target} is now AWS's default."
            )
        if after.pinned and after.target and bool(before.path) != bool(after.path):
            if fate := finding.fate_of(after.target):
                self._reply(
                    card, ReplyKind.UNAVAILABLE, after.target, f"{after.target} was {fate}."
                )
            elif after.path:
                self._reply(
                    card, ReplyKind.AVAILABLE, after.target, f"{after.target} is available again."
                )
        only_for_auto = card.kind is Kind.NEWS and before.pinned and before.auto
        if only_for_auto and not after.auto and not self._has_begun(slot):
            slot.close(EntryStatus.SUPERSEDED)
        if cleared and not (after.target or after.fell_from or finding.advice.target):
            slot.close(EntryStatus.LAPSED)
        return None

    def _retarget(self, slot: _Slot, finding: TeamFinding) -> None:
        old, new, fell_from = slot.entry.target, finding.advice.target, slot.entry.fell_from
        fate = finding.fate_of(old) if old else None
        if old and not fate and (slot.entry.cluster, old) in self._rollouts.running:
            # The approved plan will still install the old target, so the card goes on showing it.
            slot.entry = replace(slot.entry, pinned=True)
            return
        if new and new == fell_from:
            self._reply(
                slot.card, ReplyKind.AVAILABLE, new, f"{new} is available again, and is the target."
            )
        elif old and (fate or (above(old, finding.installed) and not above(new, old))):
            # One reply speaks for all the clusters, which need not fall back to the same version.
            fallbacks = self._fallbacks.setdefault((slot.card.id, old), set())
            fallbacks.add(new)
            why = f"was {fate}" if fate else "is no longer the track's pick"
            self._reply(
                slot.card, ReplyKind.UNAVAILABLE, old, f"{old} {why}. {_instead(fallbacks)}"
            )
            fell_from = fell_from or old
        elif new:
            self._reply(slot.card, ReplyKind.NEW_TARGET, new, _instead({new}))
        fell_from = (
            fell_from if fell_from and not (new == fell_from or above(new, fell_from)) else None
        )
        slot.entry = replace(slot.entry, target=new, fell_from=fell_from).seen(finding)
        if not (new or fell_from or finding.trouble):
            slot.close(EntryStatus.LAPSED)

    def _announce_trouble(self, finding: TeamFinding) -> Card | None:
        """An open rollback that is the same way out stays, with its votes, and is returned."""
        entry = Entry.of(finding, finding.advice.target)
        rollbacks = [s for s in self._open(entry.cluster) if s.card.is_rollback(s.entry)]
        kept = next((s for s in rollbacks if s.entry.path and s.entry.target == entry.target), None)
        key = ReplyKind.UNAVAILABLE.key(entry.installed)
        for slot in (s for s in rollbacks if s.card.kind is Kind.ROLLBACK and key in s.card.said):
            if slot is kept or not entry.target:
                return slot.card  # Its thread has been told, and no other way out has come.
        self._make_way(entry, kept)
        if not kept:
            self._place(finding, entry, for_trouble=True)
            return None
        text = f"{entry.installed} is {entry.trouble}, and this rollback is the way off it."
        self._reply(kept.card, ReplyKind.UNAVAILABLE, entry.installed, text, broadcast=True)
        return kept.card

    def _announce(self, finding: TeamFinding, entry: Entry) -> None:
        self._make_way(entry)
        self._place(finding, entry)

    def _make_way(self, entry: Entry, kept: _Slot | None = None) -> None:
        """Closes the cluster's other entries, but for those that someone may still act on."""
        for slot in (s for s in self._open(entry.cluster) if s is not kept):
            old = slot.entry
            keeps = slot.card.kind is Kind.ROLLBACK or old.auto or self._has_begun(slot)
            if keeps and old.path and old.target != entry.target:
                slot.entry = replace(old, pinned=True)
            else:
                slot.close(EntryStatus.SUPERSEDED)

    def _place(self, finding: TeamFinding, entry: Entry, for_trouble: bool = False) -> None:
        news = (entry.trouble, entry.installed) if for_trouble else entry.target
        key = (news, entry.environment, finding.lags)
        if key not in self._homes:
            self._homes[key] = (
                self._card_to_join(entry, for_trouble, finding.lags) or self._new_card()
            )
        card = self._homes[key]
        if any(card is earlier for earlier in self._earlier):
            minor, known = finding.cluster.kubernetes, self._by_cluster.get(entry.cluster)
            upgraded = bool(known and known.kubernetes not in ("", minor))
            if upgraded or self._now - card.created_at > JOIN_WITHIN:
                arrival = LateArrival(entry.cluster, entry.environment, minor if upgraded else None)
                self.arrivals.setdefault(card.id, []).append(arrival)
        slots = self._slots.setdefault(entry.cluster, [])
        slots[:] = [s for s in slots if s.card is not card or s.entry.is_open]
        slots.append(_Slot(card, entry))

    def _card_to_join(self, entry: Entry, for_trouble: bool, lags: bool) -> Card | None:
        for card in reversed(self._earlier):
            if for_trouble:
                same = [
                    e
                    for e in card.entries
                    if (e.trouble, e.installed) == (entry.trouble, entry.installed)
                ]
            else:
                same = [e for e in card.entries if e.target == entry.target]
            # Edits notify nobody, so nothing joins a card that was closed or skipped.
            if card.kind is not Kind.NEWS or not same or not card.is_open:
                continue
            if self._now - card.created_at <= JOIN_WITHIN:
                return card
            new_environment = all(e.environment != entry.environment for e in same)
            if lags and new_environment and not for_trouble and any(e.is_open for e in same):
                return card
        return None

    def _new_card(self) -> Card:
        """All the news of one round shares a card."""
        if len(self._cards) == len(self._earlier):
            team, addon = self._announced.team, self._announced.addon
            self._cards.append(
                Card(new_id(team, addon, self._now), team, addon, Kind.NEWS, self._now, ())
            )
        return self._cards[-1]


def _took_later_upgrade(entry: Entry, finding: TeamFinding) -> bool:
    """A further step of the upgrade that the entry was made for does not count."""
    same_upgrade = entry.installed in finding.sent and finding.installed in finding.sent
    return above(finding.installed, entry.installed) and not same_upgrade


def _instead(targets: Collection[str | None]) -> str:
    versions = " or ".join(sorted(filter(None, targets)))
    if not versions:
        return "There is nothing to upgrade to for now."
    return f"The target is now {versions}{', where one is offered' if None in targets else ''}."
