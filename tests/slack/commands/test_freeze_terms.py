from datetime import timedelta

import pytest

from bot.slack.commands.freeze_terms import find_environment, read_freeze
from bot.slack.words import read_words

ENVIRONMENTS = ("dev", "staging", "prod")
ALL, FOR_EVER = (), None


def read(text):
    words = read_words(f"freeze {text}")
    terms = read_freeze(words.arguments, ENVIRONMENTS)
    minutes = terms.length and terms.length / timedelta(minutes=1)
    return terms.environments, minutes, words.rest(terms.words_used)


def doubts(text):
    return " ".join(read_freeze(read_words(f"freeze {text}").arguments, ENVIRONMENTS).doubts)


@pytest.mark.parametrize(
    "text",
    [
        "prod 2h why",
        "production 2h why",
        "prod 2 hours why",
        "2h prod why",
        "PROD for 2hrs: why",
        "for 120 minutes Production why",
        "prod 1h 60m why",
        "prod an hour and 60 min why",
    ],
)
def test_each_way_to_say_prod_for_two_hours_means_that(text):
    assert read(text) == (("prod",), 120, "why")


@pytest.mark.parametrize(
    "joint", [" & ", " + ", " / ", " or ", " and ", ", ", " , ", " ", *",&+/;|"]
)
@pytest.mark.parametrize("form", ["2h {} why", "{} 2h why", "{} for 2 hours: why"])
def test_environments_may_be_joined_in_any_way(form, joint):
    text = form.format(f"staging{joint}prod")
    assert read(text) == (("staging", "prod"), 120, "why")
    assert not doubts(text)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("dev, staging, and prod 1d why", (("dev", "staging", "prod"), 1440, "why")),
        ("[prod] [2h] why", (("prod",), 120, "why")),
        ("everything for 1h why", (ALL, 60, "why")),
        ("prod 1m why", (("prod",), 1, "why")),
        ("prod 1H30M why", (("prod",), 90, "why")),
        ("prod 30MIN why", (("prod",), 30, "why")),
        ("prod 2h and no longer", (("prod",), 120, "and no longer")),
        ("prod 2h all hands", (("prod",), 120, "all hands")),
        ("prod 2h 500 errors in prod", (("prod",), 120, "500 errors in prod")),
        ("prod 2h down 5m", (("prod",), 120, "down 5m")),
        ("prod 2h starting now", (("prod",), 120, "starting now")),
        ("prod 2h product launch", (("prod",), 120, "product launch")),
    ],
)
def test_the_reason_begins_at_the_first_other_word(text, meaning):
    assert read(text) == meaning
    assert not doubts(text)


@pytest.mark.parametrize(
    "text",
    [
        "dve 2h why",
        "2h dve why",
        "dve 1 hour and 60 min why",
        "qa for 2 hours why",
        "pre-prod 2h why",
        "prod stagin 2h why",
        "prod stg 2h why",
        "prod,stg 2h why",
        "2h prod & stg why",
        "2h prod dve why",
        "2h dev prod-eu why",
        "dve and prod 2h why",
        "not dev 2h why",
    ],
)
def test_a_typo_freezes_everything_and_keeps_its_duration(text):
    assert read(text)[:2] == (ALL, 120)
    assert "There is no environment called" in doubts(text)


@pytest.mark.parametrize(
    ("text", "frozen", "asked_about"),
    [
        ("2h staging as well as prod why", ("staging", "prod"), "names prod"),
        ("staging 2h sale (also dev/production)", ("staging", "dev", "prod"), "names dev"),
        ("prod not dev 2h why", ("prod", "dev"), "called not"),
        ("prod,qa 2h why", ("prod",), "called qa"),
        ("2h prod,qa why", ("prod",), "called qa"),
        ("2h prod + qa why", ("prod",), "called qa"),
        ("prod next 2h why", ("prod",), "called next"),
        ("2h all but dev", ALL, "names dev"),
        ("2h except dev", ALL, "all are frozen"),
        ("2h for dev summit", ALL, "all are frozen"),
        ("all prod 2h why", ALL, "not only those"),
        ("prod 2h dev 1h why", ("prod", "dev"), "the longest"),
        ("prod 1h or 2h why", ("prod",), "the longest"),
    ],
)
def test_where_it_is_unclear_all_that_was_named_is_frozen_and_it_asks(text, frozen, asked_about):
    assert read(text)[:2] == (frozen, 120)
    assert asked_about in doubts(text)


@pytest.mark.parametrize(
    "length",
    [
        "1M",
        "1 M",
        "for 3M",
        "1M2d",
        "2h 1M",
        "1mo",
        "2 months",
        "1.5h",
        "0h",
        "down 5m ago",
        "a second outage",
    ],
)
def test_a_length_that_is_not_understood_has_no_end_and_it_asks(length):
    assert read(f"prod {length} why")[:2] == (("prod",), FOR_EVER)
    assert "has no end" in doubts(f"prod {length} why")


def test_what_was_not_understood_stays_in_the_reason():
    assert read("prod migration 2h") == (("prod",), 120, "migration 2h")
    assert read("1M prod why") == (("prod",), FOR_EVER, "1M prod why")


def test_an_environments_own_name_is_never_split_or_taken_for_a_word():
    terms = read_freeze(["eu/prod", "or", "2h", "why"], ("eu/prod", "prod", "or"))
    assert (terms.environments, terms.doubts) == (("eu/prod", "or"), ())


def test_an_exact_name_beats_another_spelling():
    assert find_environment("Production", ("prod", "production")) == "production"
    assert find_environment("prod", ("Production",)) == "Production"
