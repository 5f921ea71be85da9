"""Three years of the real catalogue through the real poller and notifier.

What should be told is worked out here from the raw recordings, without any of eksbot's rules.
"""

import gzip
import json
import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from bot.domain.news.cards import Card, Fate
from tests.support.bot import buttons, team, text_of

MINORS = {"coredns": ("1.28", "1.31", "1.33"), "vpc-cni": ("1.28", "1.31", "1.34")}
MINORS |= dict.fromkeys(("kube-proxy", "aws-ebs-csi-driver"), MINORS["coredns"])
REGIONS = ("us-east-1", "eu-west-1")


def numbers(version):
    return [int(part) for part in re.findall(r"\d+", version)]


def offered(addon, minor):
    versions = (
        v["addonVersion"]
        for v in addon["addonVersions"]
        if any(c["clusterVersion"] == minor for c in v["compatibilities"])
    )
    return sorted((v for v in versions if v[-1].isdigit()), key=numbers)


@pytest.mark.parametrize("name", MINORS)
def test_no_new_target_is_missed_and_none_is_repeated(bot, recordings, name):
    with gzip.open(recordings / f"history/{name}.jsonl.gz") as lines:
        states = [json.loads(line) for line in lines]
    bot.clock.advance((datetime(2023, 9, 1, tzinfo=UTC) - bot.clock.now()).total_seconds())
    bot.configure(regions=list(REGIONS), teams={"platform": team(addons=[name])})
    highest, expected, told = {}, Counter(), Counter()

    for index, state in enumerate(states):
        day = datetime.fromisoformat(state["date"]).replace(tzinfo=UTC)
        bot.clock.advance(max((day - bot.clock.now()).total_seconds(), 0))
        cards, news = len(bot.cards()), set()
        # Now and then, and around both withdrawals, the second region hears a poll later.
        lags = index % 10 == 1 or state["date"][:7] in ("2025-07", "2025-11")
        for region in REGIONS:
            bot.eks.set_catalogue([state["addon"]], region)
            for minor in MINORS[name]:
                if not (versions := offered(state["addon"], minor)):
                    continue
                cluster = f"prod-{minor[2:]}-{region}"
                if cluster not in highest:
                    bot.eks.add_cluster(
                        cluster, region=region, kubernetes=minor, addons={name: versions[0]}
                    )
                elif numbers(versions[-1]) > numbers(highest[cluster]):
                    news.add((cluster, versions[-1]))
                highest[cluster] = max(
                    highest.get(cluster, versions[-1]), versions[-1], key=numbers
                )
            if lags or region == REGIONS[-1]:
                bot.tick(900)
        expected.update(news)
        assert len(bot.cards()) - cards == bool(news), state["date"]
        for card in bot.cards()[cards:]:
            entries = bot.store.get(Card, buttons(card)["Details"]["value"]).entries
            told.update((entry.name, entry.target) for entry in entries)
            assert all(entry.target in text_of(card) for entry in entries)

    assert told == expected
    assert len(expected) >= 80
    assert max(told.values()) == 1
    if name == "vpc-cni":
        said = [text_of(reply) for card in bot.cards() for reply in card.replies]
        about_it = [text for text in said if text.startswith("v1.20.4-eksbuild.3 ")]
        assert [Fate.WITHDRAWN in text for text in about_it] == [True, False]  # It came back.
