"""What the names in a file say about an add-on, and about the clusters that it is on."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from bot.domain.errors import NoMatch
from bot.domain.fleet.selectors import Selectors, canonical_environment
from bot.domain.versions.addons import spellings

# Each row spells one environment. If a file names one that has no cluster, it serves no cluster.
_STAGES = (
    ("prod", "production", "prd"),
    ("staging", "stg"),
    ("dev", "development"),
    ("test", "testing"),
    *((word,) for word in ("qa", "uat", "sandbox", "integration", "preprod", "nonprod")),
)
_IN_EVERY_REPOSITORY = frozenset(
    {"eks", "main", "cluster", "default", "app", "terraform", "addons"}
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_LONGEST_PHRASE = 12


class Places(Struct, frozen=True):
    words: tuple[str, ...] = ()  # As a selector takes them, nearest first.
    unknown: str | None = None  # An environment that is named, and that no cluster is in.


class Clues:
    def __init__(self, selectors: Selectors, addons: Collection[str] = ()) -> None:
        self._addons = spellings({*addons, *selectors.addons})
        places: dict[str, str] = {}
        self.environments = [*selectors.environments]
        for row in _STAGES:
            known = next((word for word in row if _is_environment(selectors, word)), "")
            places |= dict.fromkeys(row, known)
            if known and not selectors.environments:
                self.environments.append(known)
        names = {n for c in selectors.clusters for n in (c.name, c.region, c.account)}
        for name in (*sorted(names - _IN_EVERY_REPOSITORY), *selectors.environments):
            places["".join(_words(name))] = name
        self._places = places

    def addon(self, texts: Iterable[str]) -> str | None:
        """The one that the nearest text names."""
        for text in texts:
            if len(named := {self._addons[p] for p in _phrases(text, self._addons)}) == 1:
                return named.pop()
        return None

    def places(self, texts: Sequence[str], path: str) -> Places:
        words: list[str] = []
        for text in (*texts, *reversed(path.split("/"))):
            phrases = _phrases(text, self._places)
            named = list(dict.fromkeys(self._places[phrase] for phrase in phrases))
            if "" in named and not words:
                return Places(unknown=next(p for p in phrases if not self._places[p]))
            either = ",".join(word for word in named if word in self.environments)
            words += filter(None, (either, *(w for w in named if w not in self.environments)))
        return Places(tuple(dict.fromkeys(words)))


def _is_environment(selectors: Selectors, word: str) -> bool:
    if selectors.environments:
        return word in map(str.lower, selectors.environments)
    with suppress(NoMatch):
        return bool(selectors.select([word]))
    return False


def _words(text: str) -> list[str]:
    words = canonical_environment(" ".join(_WORD.findall(text)).lower()).split()
    return [canonical_environment(word) for word in words]


def _phrases(text: str, known: Mapping[str, str]) -> list[str]:
    """The longest first, so that `external_dns` is not `dns`, nor `prod-eu` all of `prod`."""
    words, found, start = _words(text), [], 0
    while start < len(words):
        ends = range(min(len(words), start + _LONGEST_PHRASE), start, -1)
        end = next((end for end in ends if "".join(words[start:end]) in known), None)
        if end:
            found.append("".join(words[start:end]))
        start = end or start + 1
    return found
