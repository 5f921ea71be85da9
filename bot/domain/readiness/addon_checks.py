"""What an add-on needs at each step of the control plane."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.domain.fleet.clusters import Addon
from bot.domain.readiness.checklist import Item, Stage, Topic
from bot.domain.readiness.facts import Minor
from bot.domain.versions.advice import Advice
from bot.domain.versions.eligible import EligibleVersions, NoPath
from bot.domain.versions.ordering import above, kubernetes_line, line_of
from bot.domain.versions.self_managed import KUBE_DNS, MIGRATE, counts_as, is_ahead, why_no_version


def addon_items(
    addon: Addon, advice: Advice, available: EligibleVersions | None, minors: Sequence[Minor]
) -> Iterator[list[Item]]:
    """The items for each minor in turn, each starting from where the one before ended."""
    if not available or not addon.version or advice.stale:
        yield from ([_unseen(addon, advice)] for _ in minors)
        return
    for minor in minors:
        there = EligibleVersions(
            available.catalogue,
            addon.name,
            minor.name,
            minor.platform,
            available.rules,
            available.now,
        )
        items = _Step(addon, available, there).items()
        yield items
        if reached := [version for item in items for version in item.path]:
            addon = replace(addon, version=reached[-1])
        available = there


def _unseen(addon: Addon, advice: Advice) -> Item:
    if addon.status == KUBE_DNS and not addon.error:
        return Item(Stage.FIRST, Topic.ADDON, addon.name, MIGRATE)
    if not addon.managed and not addon.version and not addon.error:
        stage, why = Stage.UNCHECKED, why_no_version(addon)
    else:
        stage, why = Stage.UNREAD, advice.notes[0]
    return Item(stage, Topic.ADDON, addon.name, f"{addon.name}: {why}")


class _Step:
    def __init__(self, addon: Addon, here: EligibleVersions, there: EligibleVersions) -> None:
        self._addon, self._here, self._there = addon, here, there
        self._installed = counts_as(addon, there) or ""
        self._minor = there.kubernetes

    def items(self) -> list[Item]:
        item = self._to_be_offered()
        if self._addon.name != "kube-proxy" or item.stage not in (Stage.FINE, Stage.FIRST):
            return [item]
        # An older kube-proxy is offered too, but it should follow the control plane.
        match = self._matching_proxy()
        if not match or not above(match, item.path[-1] if item.path else self._installed):
            return [item]
        after = self._item(Stage.AFTER, f"to {match}, to match the control plane", (match,))
        return [item, after] if item.path else [after]

    def _matching_proxy(self) -> str | None:
        """What the track will offer once the control plane is there, if that is on its minor."""
        line, choices = kubernetes_line(self._minor), (self._there, self._there.ignoring_age())
        picks = (each.pick(self._installed) for each in choices)
        return next((v for v in picks if v and line_of(v) == line), choices[-1].highest_on(line))

    def _to_be_offered(self) -> Item:
        here, there, installed = self._here, self._there, self._installed
        if installed in there.offered:
            return self._item(Stage.FINE, f"{self._addon.version} is offered on {self._minor}")
        newer = [v for v in there.ignoring_age().eligible if above(v, installed)]
        if not newer:
            return self._nothing_newer()
        both = [version for version in newer if version in here.offered]
        available = here if both else there
        aged = [version for version in both or newer if version in available.eligible]
        pick = available.pick(installed)
        target = pick if pick and pick in aged else (aged or both or newer)[-1]
        try:
            path = available.ignoring_age().path(installed, target)
        except NoPath as reason:
            remedy = "Unblock a build of each minor on the way, or upgrade it by hand"
            return self._blocker(f"no path to {target}: {reason}", remedy)
        change = f"{self._addon.version} → {target}"
        young = "" if aged else "; it is newer than your team takes yet"
        if both:
            return self._item(Stage.FIRST, f"{change}, offered on both minors{young}", path)
        text = f"{change} straight away: no version is offered on both minors{young}"
        return self._item(Stage.AFTER, text, path)

    def _nothing_newer(self) -> Item:
        there = self._there
        if any(entry.addon == there.addon for entry in there.catalogue.malformed):
            return self._item(Stage.UNREAD, "AWS's catalogue has an entry that could not be read")
        if is_ahead(self._addon, there):
            text = f"the image is newer than anything EKS lists for {self._minor}"
            return self._item(Stage.UNCHECKED, text)
        if any(above(version, self._installed) for version in there.offered):
            text = f"every newer version that is offered on {self._minor} is blocked"
            return self._blocker(text, "Unblock one of them, or wait for a later version")
        if there.offered:
            text = f"neither {self._installed} nor a newer version is offered on {self._minor} yet"
        else:
            text = f"nothing is offered on {self._minor} yet"
        remedy = f"Wait for its publisher to support {self._minor}, or remove it if unused"
        return self._blocker(text, remedy)

    def _blocker(self, text: str, remedy: str) -> Item:
        return replace(self._item(Stage.BLOCKER, text), remedy=(remedy,))

    def _item(self, stage: Stage, text: str, path: tuple[str, ...] = ()) -> Item:
        name = self._addon.name
        label = name if self._addon.managed else f"{name} (self-managed)"
        return Item(stage, Topic.ADDON, name, f"{label}: {text}", path)
