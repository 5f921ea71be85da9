"""Go modules matched with the Go vulnerability database, by version alone, as scanners do."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import Struct
from semver import Version

MAIN_MODULES = {
    "coredns": "github.com/coredns/coredns",
    "kube-proxy": "k8s.io/kubernetes",
    "vpc-cni": "github.com/aws/amazon-vpc-cni-k8s",
}
_PROXY_PACKAGES = ("k8s.io/kubernetes/pkg/proxy", "k8s.io/kubernetes/cmd/kube-proxy")

GoModule = tuple[str, str]  # Its path, and its version as SemVer without the `v`.


class Advisory(Struct, frozen=True):
    """What one entry of the database says about one module."""

    id: str
    aliases: tuple[str, ...]
    summary: str
    ranges: tuple[tuple[str | None, str | None], ...]  # Introduced and fixed. None is no bound.
    packages: tuple[str, ...] = ()

    def affects(self, version: str) -> bool:
        found = semver_of(version)
        return found is not None and any(
            ((first := semver_of(introduced)) is None or first <= found)
            and ((end := semver_of(fixed)) is None or found < end)
            for introduced, fixed in self.ranges
        )


class Vulnerability(Struct, frozen=True):
    id: str
    aliases: tuple[str, ...]
    module: str
    summary: str
    own: bool  # In the add-on's own code, rather than in a library.

    @property
    def name(self) -> str:
        """The id that a scanner's report is likeliest to use."""
        return next((alias for alias in self.aliases if alias.startswith("CVE-")), self.id)

    @property
    def url(self) -> str:
        return f"https://pkg.go.dev/vuln/{self.id}"

    def is_called(self, id: str) -> bool:
        return id.upper() in (name.upper() for name in (self.id, *self.aliases))


class VulnerabilityChanges(Struct, frozen=True):
    fixed: tuple[Vulnerability, ...] = ()
    introduced: tuple[Vulnerability, ...] = ()
    remaining: tuple[Vulnerability, ...] = ()


@lru_cache(maxsize=4096)
def semver_of(text: str | None) -> Version | None:
    try:
        return Version.parse(text) if text else None
    except ValueError:
        return None


def match(
    addon: str, modules: Iterable[GoModule], advisories: Mapping[str, Iterable[Advisory]]
) -> tuple[Vulnerability, ...]:
    """Each id once: the add-on's own first, and then the newest first."""
    found: dict[str, Vulnerability] = {}
    for path, version in modules:
        for advisory in advisories.get(path, ()):
            own = _is_own(addon, path, advisory)
            if (own or advisory.id not in found) and advisory.affects(version):
                found[advisory.id] = Vulnerability(
                    advisory.id, advisory.aliases, path, advisory.summary, own
                )
    return tuple(sorted(found.values(), key=lambda v: (v.own, v.id), reverse=True))


def compare(
    before: tuple[Vulnerability, ...], after: tuple[Vulnerability, ...]
) -> VulnerabilityChanges:
    """By id, so that one which leaves one module and stays in another does not count as fixed."""
    old, new = {v.id for v in before}, {v.id for v in after}
    return VulnerabilityChanges(
        fixed=tuple(v for v in before if v.id not in new),
        introduced=tuple(v for v in after if v.id not in old),
        remaining=tuple(v for v in after if v.id in old),
    )


def _is_own(addon: str, module: str, advisory: Advisory) -> bool:
    if module != MAIN_MODULES.get(addon):
        return False
    # kube-proxy shares its module with the kubelet and the API server, which have most entries.
    return (
        addon != "kube-proxy"
        or "kube-proxy" in advisory.summary.lower()
        or any(package.startswith(_PROXY_PACKAGES) for package in advisory.packages)
    )
