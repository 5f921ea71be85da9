import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from bot.domain.fleet.clusters import Addon
from bot.domain.read_problems import ReadCode, ReadProblem
from bot.domain.versions.advice import State, judge
from bot.domain.versions.catalogue import KubernetesOffer, Malformed, Release, remember
from bot.domain.versions.eligible import EligibleVersions, Rules
from bot.domain.versions.note_codes import AdviceNote, NoteCode
from tests.domain.versions.samples import NOW, advise, available, catalogue, listed, v

SPLIT = ["2.1.0", listed("2.0.5", default=True), "2.0.1"]  # The default is not the latest.


def outcome(advice):
    return advice.state, advice.path


def steps(*shorts):
    return tuple(map(v, shorts))


@pytest.mark.parametrize("addon", ["vpc-cni", "eks-pod-identity-agent"])
def test_a_stepwise_addon_passes_through_the_top_build_of_the_minor_between(addon):
    advice = advise("1.4.0", ["1.6.0", "1.5.2", "1.5.1-7", "1.4.9", "1.4.0"], addon)
    assert outcome(advice) == (State.BEHIND, steps("1.5.2", "1.6.0"))


def test_a_long_way_behind_takes_one_step_a_minor():
    advice = advise("1.7.0", ["1.11.0", "1.10.3", "1.9.1", "1.8.2", "1.7.0"], "vpc-cni")
    assert advice.path == steps("1.8.2", "1.9.1", "1.10.3", "1.11.0")


def test_other_addons_go_straight_to_the_target():
    assert advise("1.4.0", ["1.6.0", "1.5.0", "1.4.0"]).path == steps("1.6.0")


def test_a_minor_that_is_not_offered_leaves_a_target_but_no_path():
    releases = ["1.6.0", listed("1.5.0", on="1.30"), listed("1.4.0", on="1.30")]
    advice = advise("1.4.0", releases, "vpc-cni")
    assert (*outcome(advice), advice.target) == (State.INCOMPATIBLE, (), v("1.6.0"))
    assert advice.notes[0] == AdviceNote(NoteCode.MINOR_MISSING, v("1.6.0"), ("vpc-cni",), "1.5")


def test_minors_compare_as_numbers_and_a_disputed_order_is_said():
    advice = advise("1.8.0", ["1.8.0", "1.40.0", "1.11.0"])
    assert advice.latest == advice.target == v("1.40.0")
    assert advice.notes == (AdviceNote(NoteCode.ORDER_DISPUTED, v("1.8.0"), detail=v("1.40.0")),)


def test_a_rebuild_is_an_update_and_builds_compare_as_numbers():
    assert advise("2.0.0-8", ["2.0.0-11", "2.0.0-8", "2.0.0-3"]).target == v("2.0.0-11")


def test_a_version_that_needs_a_newer_platform_waits_and_says_so():
    advice = advise("2.0.0", [listed("2.1.0", needs="eks.5+"), "2.0.0"], platform="eks.3")
    assert (advice.state, advice.latest, advice.target) == (State.CURRENT, v("2.0.0"), None)
    assert advice.notes == (AdviceNote(NoteCode.NEEDS_PLATFORM, v("2.1.0"), ("eks.5+",), "eks.3"),)


def test_platform_versions_compare_as_numbers():
    advice = advise("2.0.0", [listed("2.1.0", needs="eks.5+"), "2.0.0"], platform="eks.12")
    assert outcome(advice) == (State.BEHIND, steps("2.1.0"))


def test_an_unreadable_platform_requirement_admits_nothing_and_is_reported():
    advice = advise("2.0.0", [listed("2.1.0", needs=">=eks.1"), "2.0.0"])
    assert advice.target is None
    assert AdviceNote(NoteCode.UNREADABLE_PLATFORM, names=(">=eks.1",)) in advice.notes


def test_an_installed_version_above_the_platform_is_incompatible_and_skips_previews():
    releases = ["3.0.0-preview", "2.2.0", listed("2.0.0", needs="eks.20+")]
    assert outcome(advise("2.0.0", releases)) == (State.INCOMPATIBLE, steps("2.2.0"))


def test_without_a_default_the_default_track_takes_the_latest():
    advice = advise("2.0.0", ["2.2.0", "2.1.0", "2.0.0"], track="default")
    assert (advice.default, advice.target) == (None, v("2.2.0"))


def test_an_unlisted_version_is_not_stepped_down_from():
    advice = advise("2.0.0-2", ["2.0.0-1"])
    assert (advice.state, advice.withdrawn, advice.target) == (State.UNLISTED, False, None)


def test_a_version_that_was_seen_listed_is_called_withdrawn():
    advice = advise("2.0.0", ["2.0.1", listed("2.0.0", withdrawn_at=NOW)])
    assert (advice.state, advice.withdrawn, advice.target) == (State.UNLISTED, True, v("2.0.1"))


@pytest.mark.parametrize(("track", "target"), [("default", "2.0.5"), ("latest", "2.1.0")])
def test_the_track_chooses_between_default_and_latest(track, target):
    advice = advise("2.0.1", SPLIT, track=track)
    assert (advice.default, advice.latest, advice.target) == steps("2.0.5", "2.1.0", target)


def test_being_ahead_of_the_default_is_current():
    assert outcome(advise("2.1.0", SPLIT, track="default")) == (State.CURRENT, ())


def test_the_patch_track_stays_on_the_installed_minor():
    assert advise("2.0.1", SPLIT, track="patch").path == steps("2.0.5")


def test_kube_proxy_patches_on_the_control_planes_minor():
    advice = advise("1.32.1", ["1.33.2", "1.32.9", "1.32.1"], "kube-proxy", track="patch")
    assert advice.target == v("1.33.2")
    assert advice.notes == (AdviceNote(NoteCode.VERSION_SKEW, detail="1.33"),)


def test_an_addon_left_behind_by_the_control_plane_leaves_its_line():
    advice = advise("1.9.0", [*SPLIT, listed("1.9.0", on="1.32")], track="patch")
    assert outcome(advice) == (State.INCOMPATIBLE, steps("2.1.0"))


def test_an_addon_with_nothing_for_this_minor_has_no_target():
    advice = advise("1.0.0", [listed("1.0.0", on="1.30")], "acme_mesh")
    assert (advice.state, advice.latest, advice.target) == (State.INCOMPATIBLE, None, None)


def test_a_blocked_version_steps_down_a_minor_at_a_time():
    releases = ["1.6.0", "1.5.1", listed("1.4.0", default=True)]
    advice = advise("1.6.0", releases, "vpc-cni", track="default", blocked=["1.6.0"])
    assert outcome(advice) == (State.BLOCKED, steps("1.5.1", "1.4.0"))
    assert AdviceNote(NoteCode.INSTALLED_BLOCKED, detail="it breaks") in advice.notes


def test_a_blocked_version_is_neither_a_target_nor_a_step():
    releases = ["1.6.1", "1.6.0", "1.5.1", "1.5.0", "1.4.0"]
    advice = advise("1.4.0", releases, "vpc-cni", blocked=["1.6.1", "1.5.1"])
    assert advice.path == steps("1.5.0", "1.6.0")
    assert advice.notes == (AdviceNote(NoteCode.BLOCKED, v("1.6.1"), detail="it breaks"),)


def test_an_installed_version_that_cannot_be_ordered_is_unknown():
    assert outcome(advise("1.0.0-preview", ["2.0.0", "1.0.0-preview"])) == (State.UNKNOWN, ())


def test_what_was_not_read_is_never_current():
    addon = Addon("coredns", v("2.1.0"))
    assert judge(addon, None).state is State.UNKNOWN
    assert judge(addon, available(SPLIT), ReadProblem(ReadCode.STALE)).state is State.UNKNOWN
    assert judge(replace(addon, error="denied"), available(SPLIT)).state is State.UNKNOWN


def test_a_version_whose_entry_is_malformed_is_unknown_rather_than_unlisted():
    damaged = catalogue("coredns", ["2.0.0"], malformed=(Malformed("coredns", v("2.1.0")),))
    offered = EligibleVersions(damaged, "coredns", "1.33", "eks.9", Rules(), NOW)
    assert judge(Addon("coredns", v("2.1.0")), offered).state is State.UNKNOWN


def test_a_target_that_drops_an_architecture_says_so():
    new = listed("2.1.0", architectures=("amd64",))
    old = listed("2.0.0", architectures=("amd64", "arm64"))
    [note] = advise("2.0.0", [new, old]).notes
    assert (note.code, note.names) == (NoteCode.DROPS_NODES, ("arm64",))


@pytest.mark.parametrize(("days_old", "target"), [(6.9, None), (7, v("2.1.0")), (None, v("2.1.0"))])
def test_a_version_waits_for_min_age_unless_it_predates_our_first_read(days_old, target):
    advice = advise("2.0.0", [listed("2.1.0", days_old=days_old), "2.0.0"], min_days=7)
    assert advice.target == target
    assert any(note.code is NoteCode.TOO_NEW for note in advice.notes) == (target is None)


def test_regions_that_saw_a_version_seconds_apart_get_equal_notes():
    def notes(seconds):
        release = listed("2.1.0", days_old=1 - seconds / 86400)
        return advise("2.0.0", [release, "2.0.0"], min_days=7).notes

    assert notes(1) == notes(30) != notes(90)


@pytest.mark.parametrize(("successor", "target"), [("2.1.1", None), ("2.2.0", v("2.1.0"))])
def test_a_version_soon_replaced_on_its_own_line_never_comes_of_age(successor, target):
    releases = [listed(successor, days_old=5), listed("2.1.0", days_old=8), "2.0.0"]
    assert advise("2.0.0", releases, min_days=7).target == target


def test_on_the_real_history_a_week_of_min_age_skips_the_cni_that_broke_policies(recordings):
    def release(entry):
        minors = (offer["clusterVersion"] for offer in entry["compatibilities"])
        return Release(entry["addonVersion"], tuple(map(KubernetesOffer, minors)))

    with gzip.open(recordings / "history/vpc-cni.jsonl.gz", "rt") as lines:
        states = {state["date"]: state["addon"] for state in map(json.loads, lines)}
    known, today, picked = None, datetime(2025, 10, 1, tzinfo=UTC), {0: set(), 7: set()}
    while today.date().isoformat() <= max(states):
        if state := states.get(today.date().isoformat()):
            fresh = catalogue("vpc-cni", map(release, state["addonVersions"]))
            known = remember(known, fresh, today)
        for days, seen in picked.items() if known else ():
            rules = Rules(min_age=timedelta(days=days))
            offered = EligibleVersions(known, "vpc-cni", "1.33", "eks.24", rules, today)
            seen.update(judge(Addon("vpc-cni", v("1.19.5")), offered).path)
        today += timedelta(days=1)
    assert "v1.21.0-eksbuild.4" in picked[0] - picked[7]
    assert any(version.startswith("v1.21.1-") for version in picked[7])
