"""Writing down the clusters for which a version was declined."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bot.app.ports import Store, Unreadable
from bot.domain.grouping import grouped
from bot.domain.rollout.declined import Declined


def declining(store: Store, addon: str, offers: Iterable[tuple[str, str]]) -> Iterator[Declined]:
    """The records to commit, for pairs of a cluster and a version."""
    for version, pairs in grouped(offers, lambda offer: offer[1]).items():
        with suppress(Unreadable):  # Such a record counts for every cluster already.
            known = store.get(Declined, addon, version) or Declined(addon, version)
            clusters = {*known.clusters, *(cluster for cluster, _ in pairs)}
            yield replace(known, clusters=tuple(sorted(clusters)))
