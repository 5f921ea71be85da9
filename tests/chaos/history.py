"""Months of catalogue: each history is its Kubernetes minors and a function to move it to a day."""

import gzip
import json
from datetime import date, timedelta
from functools import cache

from sandbox.services.eks.catalogue import compatibility

ADDONS = ("coredns", "vpc-cni")
_OLD_VERSIONS_KEPT = 4  # A short catalogue is quick to read.


class Generated:
    minors = ("1.33", "1.34")

    def __init__(self, stage):
        self._stage, self._newest, self._withdrawn = stage, {}, []
        self._released = []
        stage.eks.set_catalogue([])
        for addon in ADDONS:
            self._newest[addon] = (12, 0)
            self._release(addon, self.minors, default=True)

    def move_on(self, days):
        stage, random = self._stage, self._stage.random
        if self._withdrawn and random.random() < 0.5:
            stage.eks.restore(*(back := self._withdrawn.pop()))
            stage.count("returns", back)
        elif len(self._released) > len(ADDONS) and random.random() < 0.3:
            self._withdrawn.append(gone := self._released[-1])
            stage.eks.withdraw(*gone, random.choice((None, "us-east-1", "eu-west-1")))
            stage.count("withdrawals", gone)
            return
        if random.random() < 0.3:
            stage.eks.set_default(*self._released[-1], self.minors)
            stage.count("default moves", self._released[-1])
        for addon in random.choices(ADDONS, k=random.choice((1, 2, 3))):
            minor, patch = self._newest[addon]
            self._newest[addon] = (minor + 1, 0) if random.random() < 0.35 else (minor, patch + 1)
            minors = self.minors[1:] if random.random() < 0.15 else self.minors
            self._release(addon, minors, platforms=["eks.20+" if random.random() < 0.15 else "*"])

    def _release(self, addon, minors, **options):
        version = "v1.{}.{}-eksbuild.1".format(*self._newest[addon])
        self._stage.eks.release(addon, version, minors, **options)
        self._released.append((addon, version))
        self._stage.count("releases", f"{addon} {version} {minors} {options}")


class Recorded:
    """A slice of the real catalogue's history, which is read where it lies."""

    def __init__(self, stage, folder):
        self._stage, self._states = stage, [_states(folder, addon) for addon in ADDONS]
        first = max(states[0][0] for states in self._states)
        last = min(states[-1][0] for states in self._states)
        self._day = first + timedelta(days=stage.random.randrange((last - first).days - 180))
        minors = ({m for v in versions for m in _minors(v)} for versions in self._versions())
        self.minors = sorted(set.intersection(*minors))[-2:]
        self._too_old = [
            {v["addonVersion"] for v in versions}
            - {
                v["addonVersion"]
                for minor in self.minors
                for v in [v for v in versions if compatibility(v, minor)][:_OLD_VERSIONS_KEPT]
            }
            for versions in self._versions()
        ]
        self.move_on(0)

    def move_on(self, days):
        self._day += timedelta(days=days)
        catalogue = []
        for addon, versions, old in zip(ADDONS, self._versions(), self._too_old, strict=True):
            kept = [
                v | {"compatibilities": offers}
                for v in versions
                if v["addonVersion"] not in old
                and (offers := [c for m in self.minors if (c := compatibility(v, m))])
            ]
            catalogue.append({"addonName": addon, "type": "networking", "addonVersions": kept})
        self._stage.eks.set_catalogue(catalogue)
        self._stage.count("recorded catalogues", self._day)

    def _versions(self):
        return [[v for day, v in states if day <= self._day][-1] for states in self._states]


def _minors(version):
    return [offer["clusterVersion"] for offer in version["compatibilities"]]


@cache
def _states(folder, addon):
    with gzip.open(folder / f"{addon}.jsonl.gz") as lines:
        states = map(json.loads, lines)
        return [(date.fromisoformat(s["date"]), s["addon"]["addonVersions"]) for s in states]
