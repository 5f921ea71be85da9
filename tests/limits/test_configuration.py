import json
import random
from itertools import pairwise

import pytest
from click.testing import CliRunner

from bot.cli.main import cli
from bot.config.load import ConfigError, loads
from bot.domain.rollout.plans import Plan
from tests.support.bot import (
    CHANNEL,
    DAY,
    DNS,
    DNS_NEXT,
    POLL,
    buttons,
    environment,
    team,
)

TEN_YEARS = "3650d"


def text(**settings):
    base = {"slack": {"workspaces": ["T0123ABCD"]}, "regions": ["us-east-1"]}
    return json.dumps(base | {"teams": {"platform": team()}} | settings)


def prod(**policy):
    return {"environments": {"prod": environment("prod", **policy)}}


def hazards(count, length=300):
    words = {"problem": "p" * length, "remedy": "r" * length}
    return {f"h{n}": {"addon": "coredns", "from": DNS_NEXT, **words} for n in range(count)}


def random_text(length, seed):
    """It compresses worst."""
    return random.Random(seed).randbytes(length).hex()[:length]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"teams": {f"t{n}": team() for n in range(1001)}}, "1000"),
        ({"environments": {f"e{n}": environment(f"e{n}") for n in range(101)}}, "100"),
        ({"teams": {"t" * 65: team()}}, "64"),
        ({"environments": {"e" * 65: environment("e")}}, "64"),
        ({"hazards": hazards(201)}, "200"),
        ({"hazards": hazards(1, 301)}, "300"),
        (prod(alarms=[f"a{n}" for n in range(101)]), "100"),
        (prod(alarms=["a" * 1025]), "1,024"),
        (prod(approvals=1000), "999"),
        (prod(rollback_approvals=1000), "999"),
        (prod(max_parallel=1000), "999"),
        (prod(bake=f"{TEN_YEARS}1s"), "ten years"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_one_past_a_limit_is_refused_with_the_line_and_the_limit(settings, said):
    with pytest.raises(ConfigError) as caught:
        loads(text(**settings))

    for line in str(caught.value).splitlines():
        assert line.startswith("eksbot.yaml:1: ")
        assert said in line


def test_a_thousand_teams_each_get_their_card(bot):
    teams = {f"t{n}": team(f"CTEAM{n}", match={"tags": {"team": f"t{n}"}}) for n in range(1000)}
    for name in teams:
        bot.eks.add_cluster(name, tags={"env": "prod", "team": name}, addons={"coredns": DNS})
    bot.start(teams=teams, **prod())

    bot.release("coredns", DNS_NEXT)

    assert {len(bot.cards(each["channel"])) for each in teams.values()} == {1}
    bot.press(bot.cards("CTEAM999")[0], "Approve prod")
    assert bot.updates == [("t999", DNS_NEXT)]


def test_the_last_of_a_hundred_chained_environments_waits_for_those_before_it(bot):
    names = [f"e{number:03}" for number in range(100)]
    chain = {name: environment(name, after=earlier) for earlier, name in pairwise(names)}
    *others, _ = [bot.eks.add_cluster(n, tags={"env": n}, addons={"coredns": DNS}) for n in names]
    bot.start(environments={names[0]: environment(names[0])} | chain)
    bot.release("coredns", DNS_NEXT)

    details = bot.ask(f"details {buttons(bot.card)['Details']['value']}")
    while "Approve e099 (1)" not in buttons(details):
        bot.press(details, "Next page")
    bot.press(details, "Approve e099")
    bot.tick(POLL)
    assert bot.updates == []
    for cluster in others:
        cluster.addons["coredns"].version = DNS_NEXT
    bot.tick(POLL)
    bot.tick(POLL)

    assert bot.updates == [("e099", DNS_NEXT)]


def test_the_longest_names_fit_on_cards_and_buttons_through_a_failure(bot):
    first, second, owner = "a" * 63 + "1", "a" * 63 + "2", "t" * 64
    cluster = bot.cluster("c" * 100, {"env": first})
    bot.cluster("d" * 100, {"env": second})
    environments = {first: environment(first), second: environment(second, after=first)}
    bot.start(environments=environments, teams={owner: team()})
    bot.release("coredns", DNS_NEXT)

    labels = [label for label in buttons(bot.card) if label.startswith("Approve")]
    assert [label[-5:] for label in labels] == ["1 (1)", "2 (1)"]
    bot.press(bot.card, labels[0])
    bot.minutes(3)
    cluster.addons["coredns"].status = "DEGRADED"
    bot.minutes(3)
    bot.press(bot.card, "Roll back")

    assert any(plan.rollback for plan in bot.store.all(Plan))
    for words in (f"addons {owner} {first}", "status", f"freeze {second} 1h why", "history"):
        assert first in bot.say(words) or second in bot.say(words)


def test_the_last_of_a_hundred_alarms_holds_an_upgrade(bot):
    alarms = [random_text(255, number) for number in range(100)]  # CloudWatch's longest name.
    for name in alarms:
        bot.set_alarm(name, "ALARM" if name == alarms[-1] else "OK")
    bot.cluster("prod-eu")
    bot.start(**prod(alarms=alarms))
    bot.release("coredns", DNS_NEXT)

    bot.press(bot.card, "Approve prod")
    assert bot.updates == []
    for name in alarms:
        bot.set_alarm(name, "ALARM")
    bot.minutes(15)
    assert bot.updates == []
    for name in alarms:
        bot.set_alarm(name, "OK")
    bot.minutes(15)

    assert bot.updates == [("prod-eu", DNS_NEXT)]


def test_the_999th_approval_starts_the_upgrade(bot):
    people = [f"U{number:08}" for number in range(999)]
    for person in people:
        bot.slack.add_user(person, person.lower())
    bot.cluster("prod-eu")
    bot.start(teams={"platform": team(approvers=people)}, **prod(approvals=999))
    bot.release("coredns", DNS_NEXT)
    approve = buttons(bot.card)["Approve prod (1)"]

    for person in people[:-1]:
        bot.request(bot.press_request(bot.card, approve, person))
    [plan] = bot.store.all(Plan)
    assert (len(plan.votes), plan.approved_at) == (998, None)
    bot.press(bot.card, approve, people[-1])

    assert bot.updates == [("prod-eu", DNS_NEXT)]


@pytest.mark.parametrize("key", ["bake", "grace", "soak", "min_age"])
def test_ten_years_is_waited_out_and_shown(bot, key):
    cluster = bot.cluster("dev-eu")
    bot.cluster("prod-eu")
    policy = {"after": "dev", "soak": TEN_YEARS} if key == "soak" else {}
    own = {} if policy else {key: TEN_YEARS}
    bot.start(
        environments={"dev": environment("dev", **own), "prod": environment("prod", **policy)}
    )
    bot.release("coredns", DNS_NEXT)
    bot.say("upgrade dev coredns")
    if key != "min_age":
        bot.press(bot.card, "Approve dev")
    bot.minutes(9)

    assert "problem" not in bot.say("status")
    assert cluster.addons["coredns"].version == (DNS if key == "min_age" else DNS_NEXT)
    bot.tick(3651 * DAY)
    assert "problem" not in bot.say("status")
    assert not any(plan.approved_at and plan.is_live for plan in bot.store.all(Plan))
    assert bot.cards()


def test_two_hundred_hazards_of_the_longest_text_are_shown_and_approved(bot):
    known = hazards(200)
    for number, hazard in enumerate(known.values()):
        hazard["problem"] = random_text(300, number)
    bot.cluster("prod-eu")
    bot.start(hazards=known, **prod())
    bot.release("coredns", DNS_NEXT)

    assert "200 known hazards" in buttons(bot.card)["Approve prod (1)"]["confirm"]["text"]["text"]
    details = bot.read_all(bot.ask(f"details {buttons(bot.card)['Details']['value']}"))
    assert all(hazard["problem"] in details for hazard in known.values())
    bot.press(bot.card, "Approve prod")
    assert bot.updates == [("prod-eu", DNS_NEXT)]


def test_a_file_of_512_kb_in_values_of_the_longest_kind_is_deployed_and_redeployed(bot):
    def file(seed):
        names = ["prod-*", *(random_text(1024, seed + number) for number in range(505))]
        match = {"environments": {"prod": {"match": {"names": names}, "apply": "api"}}}
        return text(advisories="off", images={}, **match).ljust(512 * 1024)

    with pytest.raises(ConfigError, match="512 KB"):
        loads(file(0) + " ")
    bot.cluster("prod-eu")
    for seed in (0, 1000):
        bot.deploy(loads(file(seed))).tick()
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve prod")

    assert bot.updates == [("prod-eu", DNS_NEXT)]
    assert len(bot.audit("configuration")) == 2
    assert "problem" not in bot.say("status")


def test_fifty_thousand_keys_and_values_are_read_and_one_more_is_refused():
    def file(count):
        return text(teams={"platform": {"channel": CHANNEL, "match": {"names": ["a"] * count}}})

    around_the_list = 19
    assert loads(file(50_000 - around_the_list)).teams
    with pytest.raises(ConfigError, match="50,000"):
        loads(file(50_001 - around_the_list))


def test_twenty_levels_of_nesting_are_valid_and_one_more_is_refused(tmp_path):
    def check(levels):
        """No setting lies this deep, but merge keys nest to any depth."""
        merges = levels - 3  # The file, `slack` and the workspace's id are levels too.
        slack = "{<<: " * merges + "{workspaces: T1}" + "}" * merges
        path = tmp_path / "eksbot.yaml"
        path.write_text(f"regions: us-east-1\nslack: {slack}\nteams: {{a: {{channel: C1}}}}\n")
        return CliRunner().invoke(cli, ["check", "--config", str(path)], catch_exceptions=False)

    at, past = check(20), check(21)

    assert (at.exit_code, past.exit_code) == (0, 2)
    assert "eksbot.yaml:2: this is nested more than 20 levels" in past.stderr
