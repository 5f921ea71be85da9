"""Fleets in which something goes wrong, and looks at what people are told of it."""

from bot.domain.fleet.holds import Hold
from tests.support.bot import ANA, BEN, CHANNEL, DNS_NEXT, EVE, buttons, environment, team

WEB = "CWEB"
ALARM = "dns-errors"


def start(bot, names, teams=None, regions=("us-east-1",), **environments):
    """Each name may end in `@region`, and one that begins `web/` is the web team's."""
    addons = []
    for each in names.split():
        owner, _, place = each.rpartition("/")
        name, _, region = place.partition("@")
        cluster = bot.cluster(name, {"team": owner or "platform"}, region=region or "us-east-1")
        addons.append(cluster.addons["coredns"])
    for region in regions if any("alarms" in each for each in environments.values()) else ():
        bot.set_alarm(ALARM, "OK", region=region)
    bot.start(
        regions=list(regions),
        environments={name: environment(name, **policy) for name, policy in environments.items()},
        teams=teams or {"platform": team(match={"tags": {"team": "platform"}})},
    )
    bot.release("coredns", DNS_NEXT)
    return addons


def two_teams():
    return {
        "platform": team(match={"tags": {"team": "platform"}}),
        "web": team(WEB, match={"tags": {"team": "web"}}, approvers=[EVE, BEN]),
    }


def roll_out(bot, place, card=None, user=ANA, minutes=9):
    """Approves, and waits for one cluster's step and bake."""
    bot.press(card or bot.card, f"Approve {place}", user)
    bot.minutes(minutes)


def calls(bot, channel=CHANNEL):
    return [m for m in bot.slack.messages(channel) if "What happened" in buttons(m)]


def on_hold(bot, version=DNS_NEXT, addon="coredns"):
    hold = bot.store.get(Hold, addon, version)
    return [(each.name, each.cause.value) for each in hold.incidents] if hold else []
