"""Small catalogues, and advice on them."""

from datetime import UTC, datetime, timedelta

from bot.domain.fleet.clusters import Addon
from bot.domain.fleet.policy import Track
from bot.domain.versions.advice import judge
from bot.domain.versions.catalogue import Catalogue, KubernetesOffer, Release
from bot.domain.versions.eligible import EligibleVersions, Rules

NOW = datetime(2026, 9, 1, tzinfo=UTC)


def v(short):
    """`1.20.4-2` is `v1.20.4-eksbuild.2`; the build is 1 unless it is given."""
    release, _, build = short.partition("-")
    return f"v{release}-eksbuild.{build or 1}"


def listed(short, on="1.33", needs="*", default=False, days_old=None, **details):
    first_seen = None if days_old is None else NOW - timedelta(days=days_old)
    return Release(
        v(short), (KubernetesOffer(on, (needs,), default),), first_seen=first_seen, **details
    )


def catalogue(addon, releases, **details):
    entries = tuple(listed(r) if isinstance(r, str) else r for r in releases)
    return Catalogue("eu-west-1", {addon: entries}, **details)


def available(releases, addon="coredns", track="latest", platform="eks.9", min_days=0, blocked=()):
    rules = Rules(Track(track), timedelta(days=min_days), {v(b): "it breaks" for b in blocked})
    return EligibleVersions(catalogue(addon, releases), addon, "1.33", platform, rules, NOW)


def advise(installed, releases, addon="coredns", **rules):
    return judge(Addon(addon, v(installed)), available(releases, addon, **rules))
