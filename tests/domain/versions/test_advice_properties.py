from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.domain.versions.advice import State
from bot.domain.versions.note_codes import NoteCode
from tests.domain.versions.samples import advise, listed, v

SHORTS = st.sampled_from(
    [f"1.{minor}.{rest}" for minor in range(8, 12) for rest in ("0-9", "0-10", "1-1", "1-preview")]
)
ADMITTING = ["*", "*", "eks.4+", "eks.9"]


@st.composite
def situations(draw):
    shorts = draw(st.lists(SHORTS, min_size=3, max_size=12, unique=True))
    releases = [
        listed(
            short,
            on=draw(st.sampled_from(["1.33", "1.33", "1.33", "1.32"])),
            needs=draw(st.sampled_from([*ADMITTING, "eks.10+", "soon"])),
            default=draw(st.booleans()),
            days_old=draw(st.none() | st.integers(0, 20)),
        )
        for short in shorts
    ]
    return {
        "installed": draw(st.sampled_from(shorts) | SHORTS),
        "releases": releases,
        "addon": draw(st.sampled_from(["vpc-cni", "coredns", "kube-proxy"])),
        "track": draw(st.sampled_from(["latest", "default", "patch"])),
        "min_days": draw(st.sampled_from([0, 7])),
        "blocked": draw(st.lists(st.sampled_from(shorts), max_size=2)),
    }


def numbers(version):
    return [int(part) for part in version[1:].replace("-eksbuild", "").split(".")]


@given(situations())
def test_the_target_and_every_step_are_offered_and_not_blocked(situation):
    advice = advise(**situation)
    offered = {
        release.version
        for release in situation["releases"]
        for offer in release.offers
        if offer.kubernetes == "1.33" and offer.platforms[0] in ADMITTING
    }
    assert {advice.target, *advice.path} - {None} <= offered - set(map(v, situation["blocked"]))
    assert advice.path[-1:] in ((), (advice.target,))


@given(situations())
def test_there_is_no_step_down_unless_incompatible_or_blocked(situation):
    advice = advise(**situation)
    forced = advice.state in (State.INCOMPATIBLE, State.BLOCKED)
    assert forced or not advice.target or numbers(advice.target) > numbers(advice.installed)


@given(situations())
def test_the_cni_never_skips_a_minor(situation):
    advice = advise(**situation | {"addon": "vpc-cni"})
    minors = [int(version.split(".")[1]) for version in (advice.installed, *advice.path)]
    assert all(abs(after - before) <= 1 for before, after in pairwise(minors))


@given(situations(), st.data())
def test_the_catalogues_order_changes_nothing_but_the_note_about_it(situation, data):
    def settled(advice):
        notes = [note for note in advice.notes if note.code is not NoteCode.ORDER_DISPUTED]
        return replace(advice, notes=notes)

    shuffled = data.draw(st.permutations(situation["releases"]))
    assert settled(advise(**situation | {"releases": shuffled})) == settled(advise(**situation))
