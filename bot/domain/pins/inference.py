"""What the versions without a marker are for, and the simplest marker that says so."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bot.domain.few import Few
from bot.domain.fleet.clusters import Cluster
from bot.domain.fleet.selectors import ALL
from bot.domain.pins.clues import Clues
from bot.domain.pins.coverage import Coverage, Covering
from bot.domain.pins.index import spells
from bot.domain.pins.literals import VersionLiteral
from bot.domain.pins.markers import LONGEST_MARKER
from bot.domain.pins.problems import Flaw, PinProblem

_MOST_WORDS = 6


class Guess(Struct, frozen=True, eq=False):
    """It has a selector only if it is beyond doubt."""

    literal: VersionLiteral
    addon: str | None
    words: tuple[str, ...] = ()  # The places that are named around it.
    named: tuple[Cluster, ...] = ()  # What those mean. With no words, all that have the add-on.
    clusters: tuple[Cluster, ...] = ()  # Those of them that it serves.
    doubt: PinProblem | None = None
    selector: str | None = None

    @property
    def place(self) -> str:
        return f"{self.literal.path}:{self.literal.line}"

    @property
    def breadth(self) -> tuple[int, int]:
        """A value for one environment overrides the default for all."""
        return len(self.named), -len(self.words)

    def doubted(self, flaw: Flaw, **facts: Any) -> "Guess":
        problem = PinProblem(flaw, self.place, self.literal.version, self.addon or "", **facts)
        return replace(self, doubt=problem)


class Inference:
    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        self._having = cache(coverage.having)
        self.clues = Clues(coverage.selectors, coverage.addons)
        addons = (a for cluster in coverage.selectors.clusters for a in cluster.addons if a.managed)
        self._installed = {(addon.name, addon.version) for addon in addons}

    def guesses(
        self, literals: Sequence[VersionLiteral], marked: Sequence[Covering]
    ) -> list[Guess]:
        guesses = list(filter(None, map(self._alone, literals)))
        taken = {(each.addon, c.arn): each.pin.place for each in marked for c in each.clusters}
        claims: dict[tuple[str | None, str], list[Guess]] = {}
        for guess in guesses:
            for cluster in guess.named if guess.words else guess.clusters:
                claims.setdefault((guess.addon, cluster.arn), []).append(guess)
        closest = {key: _closest(rivals, key[1]) for key, rivals in claims.items()}
        return [guess if guess.doubt else self._among(guess, closest, taken) for guess in guesses]

    def selector_for(
        self, addon: str, clusters: Sequence[Cluster], words: Sequence[str] = (), minor: str = ""
    ) -> str | None:
        """It selects these clusters and no others. The file's own words come first."""
        wanted = {cluster.arn for cluster in clusters}
        for option in self._selectors(clusters, [word for word in words if word != minor], minor):
            chosen = (*option, minor) if minor else option
            if chosen and {c.arn for c in self._having(addon, chosen)} == wanted:
                text = " ".join(chosen)
                return text if len(f"{text} {addon}") <= LONGEST_MARKER else None
        return None

    def _selectors(
        self, clusters: Sequence[Cluster], words: Sequence[str], minor: str
    ) -> Iterator[tuple[str, ...]]:
        for size in (1, 2, 3):
            yield from combinations(words[:_MOST_WORDS], size)
        selectors, arns = self._coverage.selectors, {cluster.arn for cluster in clusters}
        environments = [
            name
            for name in self.clues.environments
            if any(c.arn in arns for c in selectors.matching([name]).clusters)
        ]
        yield from ((name,) for name in environments)
        yield () if minor else (ALL,)
        first, places = clusters[0], ",".join(environments) or ALL
        yield from [(first.name,), (places,), *((team,) for team in selectors.teams)]
        yield from ((places, word) for word in (first.region, first.account))
        yield (",".join(sorted({cluster.name for cluster in clusters})),)
        yield (",".join(sorted(arns)),)

    def _alone(self, literal: VersionLiteral) -> Guess | None:
        """None if the version is not a pin: no cluster runs it, and its file names no cluster."""
        path, version = literal.path, literal.version
        running = sorted({name for name, v in self._installed if spells(path, version, v)})
        addon = self.clues.addon(literal.addon_clues)
        by_path = self.clues.addon(reversed(path.split("/")))
        addon = addon or (by_path if by_path in running or not running else None)
        if not addon and (not running or "eksbuild" not in version):
            return None
        if not addon and len(running) > 1:
            return Guess(literal, None).doubted(Flaw.ADDON_UNCLEAR, names=Few(tuple(running)))
        if literal.minor and not self._having(addon or running[0], (literal.minor,)):
            return None
        guess = self._placed(Guess(literal, addon or running[0]))
        return guess if guess.addon in running or (guess.words and guess.named) else None

    def _placed(self, guess: Guess) -> Guess:
        literal, addon = guess.literal, guess.addon or ""
        places = self.clues.places(literal.place_clues, literal.path)
        names = {cluster.name for cluster in self._coverage.selectors.clusters}
        unknown, words = places.unknown, places.words
        if literal.cluster in names:
            unknown, words = None, (literal.cluster or "",)
        elif literal.cluster and not any(literal.cluster in name for name in names):
            unknown = literal.cluster
        if unknown:
            return guess.doubted(Flaw.PLACE_UNKNOWN, selector=unknown)
        words += (literal.minor,) if literal.minor else ()
        if not (named := self._having(addon, words)):
            return guess.doubted(Flaw.PLACE_LACKS_ADDON, selector=" ".join(words))
        clusters = tuple(c for c in named if spells(literal.path, literal.version, _on(c, addon)))
        hinted = tuple(c for c in clusters if c.kubernetes == literal.minor_hint)
        if hinted and len(hinted) < len(clusters):
            words, named, clusters = (*words, hinted[0].kubernetes), hinted, hinted
        guess = replace(guess, words=words, named=named, clusters=clusters)
        return guess.doubted(literal.obstacle) if literal.obstacle else guess

    def _among(
        self,
        guess: Guess,
        closest: dict[tuple[str | None, str], list[Guess]],
        taken: dict[tuple[str | None, str], str],
    ) -> Guess:
        addon, served, unexplained, rivals, stronger = guess.addon or "", [], [], [], []
        running = {cluster.arn for cluster in guess.clusters}
        for cluster in guess.named if guess.words else guess.clusters:
            key = (addon, cluster.arn)
            if key in taken or guess not in closest[key]:
                stronger.append(taken.get(key) or closest[key][0].place)
            elif cluster.arn in running:
                served.append(cluster)
                rivals += [other.place for other in closest[key] if other is not guess]
            else:
                unexplained.append(cluster)
        guess = replace(guess, clusters=tuple(served))
        if unexplained:
            name, version = Few.of([unexplained[0].name]), _on(unexplained[0], addon)
            return guess.doubted(Flaw.PLACE_RUNS_ANOTHER, names=name, running=str(version))
        if not served:
            return guess.doubted(Flaw.OVERRIDDEN, names=Few.of(dict.fromkeys(stronger)))
        if rivals:
            return guess.doubted(Flaw.HAS_RIVALS, names=Few.of(dict.fromkeys(rivals)))
        return self._with_selector(guess)

    def _with_selector(self, guess: Guess) -> Guess:
        minor = guess.literal.minor or ""
        if not (
            selector := self.selector_for(guess.addon or "", guess.clusters, guess.words, minor)
        ):
            return guess.doubted(Flaw.NO_SHORT_SELECTOR)
        if unread := self._coverage.unread_among(selector.split()):
            return guess.doubted(Flaw.MAY_SERVE_UNREAD, unread=Few.of(unread))
        return replace(guess, selector=selector)


def _closest(rivals: Sequence[Guess], arn: str) -> list[Guess]:
    """The narrowest guesses for a cluster. If it runs the version of some of them, only those."""
    narrowest = min(guess.breadth for guess in rivals)
    close = [guess for guess in rivals if guess.breadth == narrowest]
    return [guess for guess in close if any(c.arn == arn for c in guess.clusters)] or close


def _on(cluster: Cluster, addon: str) -> str | None:
    found = cluster.addon(addon)
    return found.version if found else None
