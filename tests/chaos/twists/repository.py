"""The team's repository: its pins, and the engineers who merge and apply."""

import re
from contextlib import suppress
from datetime import timedelta

NAME, PATH = "acme/infra", "eks/addons.tf"
# Blank lines keep neighbouring pins from conflicting in a merge.
_LINE = 'version = "{}" # eksbot: {} {}\n\n'
_PIN = re.compile(r'version = "(.+)" # eksbot: (\S+) (\S+)')


class Repository:
    def __init__(self, stage, groups):
        """Each group is the clusters that share their pins."""
        self._stage, self._github = stage, stage.github
        lines = (
            _LINE.format(addon.version, ",".join(group), addon.name)
            for group in groups
            for addon in stage.find(group[0]).addons.values()
        )
        self._github.add_repository(NAME, {PATH: "".join(lines).encode(), "README.md": b"Ours.\n"})
        self.git = self._github.repository(NAME)
        self.main = self.git.branches["main"]  # As the engineers last left it.
        self._applied = self.pins()

    def pins(self, branch="main"):
        return pins_in(self._github.files(NAME, branch)[PATH])

    def open_pulls(self):
        return [pull for pull in self._github.pulls if pull.state == "open"]

    def merge(self, pull):
        with suppress(ValueError):  # It conflicts.
            self._github.merge(pull.number)
            self.main = self.git.branches["main"]
            self._stage.count("pull requests merged", pull.number)

    def apply(self, branch="main", only=None):
        """Updates each add-on whose pin is not what was applied last."""
        eks = self._stage.eks
        eks.settle()
        for key, version in self.pins(branch).items():
            addon = self._stage.addon(*key)
            due = self._applied[key] != version and (only is None or key in only)
            if addon and due and addon.status != "UPDATING":
                self._applied[key] = version
                self.update(key[0], addon, version)

    def update(self, cluster, addon, version):
        stage = self._stage
        body = {"addonVersion": version, "serviceAccountRoleArn": addon.role}
        takes = timedelta(seconds=stage.eks.update_seconds)
        update = stage.eks.history.start(stage.find(cluster), addon, body, stage.clock.now(), takes)
        stage.evidence.applies.append(update)
        stage.evidence.updates[cluster, addon.name].append(update)
        stage.count("pins applied", f"{cluster} {addon.name} {version}")


def pins_in(content):
    """By cluster and add-on."""
    found = _PIN.findall(content.decode())
    return {(name, addon): version for version, names, addon in found for name in names.split(",")}


def without_versions(files):
    return {path: _PIN.sub(r"\2 \3", content.decode()) for path, content in files.items()}
