"""What AWS lists in each region, and the ways in which that changes."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from sandbox.services.eks.protocol import Json

_ANY_VALUES = {"$schema": "http://json-schema.org/draft-06/schema#", "type": "object"}
_EVERYWHERE = "*"


class Catalogues:
    """An edit replaces an add-on's entry, so a reply can be serialised outside the lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._listed: dict[str, list[Json]] = {_EVERYWHERE: []}
        self._withdrawn: dict[str, dict[tuple[str, str], Json]] = {_EVERYWHERE: {}}
        self._schemas: dict[tuple[str, str], tuple[Json, list[Json] | None]] = {}

    def set_catalogue(self, addons: list[Json], region: str | None = None) -> None:
        """Serve these entries as they are, even malformed ones."""
        with self._lock:
            copy = _copy(addons)
            for name in self._regions(region):
                self._listed[name] = copy

    def catalogue(self, region: str = "us-east-1") -> list[Json]:
        copy: list[Json] = _copy(self.listed(region))
        return copy

    def release(
        self,
        addon: str,
        version: str,
        kubernetes: Sequence[str],
        *,
        default: bool = False,
        platforms: Sequence[str] = ("*",),
        region: str | None = None,
    ) -> None:
        """List a version; if it is listed already, offer it to these minors as well."""

        def add(_: str, versions: list[Json]) -> None:
            new = _new_version(addon, version, like=versions[0] if versions else {})
            entry = _find(versions, version) or _insert(versions, new)
            for minor in kubernetes:
                if known := compatibility(entry, minor):
                    known["platformVersions"] = list(platforms)
                else:
                    entry["compatibilities"].append(
                        {
                            "clusterVersion": minor,
                            "platformVersions": list(platforms),
                            "defaultVersion": False,
                        }
                    )
                if default:
                    _mark_default(versions, entry, minor)
            entry["compatibilities"].sort(key=lambda c: numbers(c["clusterVersion"]), reverse=True)

        self._edit(addon, region, add, create=True)

    def withdraw(self, addon: str, version: str, region: str | None = None) -> None:
        def remove(name: str, versions: list[Json]) -> None:
            if not (entry := _find(versions, version)):
                return
            versions.remove(entry)
            self._withdrawn[name][addon, version] = entry
            for minor in _default_minors(entry):
                lower = [v for v in versions if compatibility(v, minor) and _rank(v) < _rank(entry)]
                if lower:
                    _mark_default(versions, max(lower, key=_rank), minor)

        self._edit(addon, region, remove)

    def restore(self, addon: str, version: str, region: str | None = None) -> None:
        """List it again; it is the default again unless a higher version has become so."""

        def put_back(name: str, versions: list[Json]) -> None:
            kept = self._withdrawn[name].pop((addon, version), None)
            if not kept or _find(versions, version):
                return
            entry = _insert(versions, _copy(kept))
            for minor in _default_minors(entry):
                defaults = [v for v in versions if minor in _default_minors(v)]
                _mark_default(versions, max(defaults, key=_rank), minor)

        self._edit(addon, region, put_back)

    def set_default(
        self, addon: str, version: str, kubernetes: str | Sequence[str], region: str | None = None
    ) -> None:
        def mark(_: str, versions: list[Json]) -> None:
            for minor in [kubernetes] if isinstance(kubernetes, str) else kubernetes:
                if (entry := _find(versions, version)) and compatibility(entry, minor):
                    _mark_default(versions, entry, minor)

        self._edit(addon, region, mark)

    def set_schema(
        self, addon: str, version: str, schema: Json, pod_identity: list[Json] | None = None
    ) -> None:
        self._schemas[addon, version] = _copy(schema), _copy(pod_identity)

    def schema(self, addon: str, version: str) -> tuple[Json, list[Json] | None]:
        return self._schemas.get((addon, version), (_ANY_VALUES, None))

    def listed(self, region: str) -> list[Json]:
        """The entries themselves, which the caller must not change."""
        return self._listed.get(region, self._listed[_EVERYWHERE])

    def listed_version(self, region: str, addon: str, version: str) -> Json | None:
        entry = _named(self.listed(region), "addonName", addon) or {}
        return _find(entry.get("addonVersions") or [], version)

    def _regions(self, region: str | None) -> list[str]:
        if region is None:
            return list(self._listed)
        self._listed.setdefault(region, self._listed[_EVERYWHERE])
        self._withdrawn.setdefault(region, dict(self._withdrawn[_EVERYWHERE]))
        return [region]

    def _edit(
        self,
        addon: str,
        region: str | None,
        change: Callable[[str, list[Json]], None],
        create: bool = False,
    ) -> None:
        with self._lock:
            for name in self._regions(region):
                addons = self._listed[name]
                if old := _named(addons, "addonName", addon):
                    new = _copy(old)
                    addons = [new if each is old else each for each in addons]
                elif create:
                    new = _new_addon(addon)
                    addons = [*addons, new]
                else:
                    continue
                change(name, new["addonVersions"])
                self._listed[name] = addons


def numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def compatibility(version: Json, minor: str) -> Json | None:
    return _named(version.get("compatibilities") or [], "clusterVersion", minor)


def _named(entries: list[Json], key: str, value: str) -> Json | None:
    return next((e for e in entries if isinstance(e, dict) and e.get(key) == value), None)


def _find(versions: list[Json], version: str) -> Json | None:
    return _named(versions, "addonVersion", version)


def _rank(version: Json) -> list[int]:
    return numbers(version["addonVersion"])


def _insert(versions: list[Json], entry: Json) -> Json:
    lower = (index for index, each in enumerate(versions) if _rank(each) < _rank(entry))
    versions.insert(next(lower, len(versions)), entry)
    return entry


def _default_minors(version: Json) -> list[str]:
    return [c["clusterVersion"] for c in version["compatibilities"] if c.get("defaultVersion")]


def _mark_default(versions: list[Json], chosen: Json, minor: str) -> None:
    for version in versions:
        if offer := compatibility(version, minor):
            offer["defaultVersion"] = version is chosen


def _new_addon(name: str) -> Json:
    return {
        "addonName": name,
        "type": "storage" if "csi" in name else "networking",
        "addonVersions": [],
        "publisher": "eks",
        "owner": "aws",
        "marketplaceInformation": None,
        "defaultNamespace": "kube-system",
    }


def _new_version(addon: str, version: str, like: Json) -> Json:
    """It runs where the add-on's newest version does, as a real release nearly always does."""
    inherited = ("architecture", "computeTypes", "requiresIamPermissions")
    return {
        "addonVersion": version,
        "architecture": ["amd64", "arm64"],
        "computeTypes": ["ec2"],
        "compatibilities": [],
        "requiresConfiguration": False,
        "requiresIamPermissions": addon in ("vpc-cni", "aws-ebs-csi-driver"),
    } | {key: like[key] for key in inherited if key in like}


def _copy(value: Any) -> Any:
    # Several times faster than deepcopy on the real catalogue.
    return msgspec.json.decode(msgspec.json.encode(value))
