"""Rules 7 and 8: rollbacks, and what eksbot does with no click."""

from bot.domain.rollout.progress import Button
from tests.chaos import buttons, sabotage
from tests.chaos.fleet import REGIONS
from tests.chaos.sabotage import answering
from tests.chaos.scenarios import caught_as
from tests.support.bot import DNS_LATER, MINORS
from tests.support.observations import Rules

_MINOR, _ITS_PATCH = "v1.13.0-eksbuild.1", "v1.13.0-eksbuild.2"
_AUTO = "app.auto_patches.AutoPatches"


def _upgrade(s, names="prod-a", **terms):
    s.begin(names, dev=Rules(), prod=Rules(**terms))
    s.approve("prod-a")
    s.run()
    s.poll()


def _roll_back(s):
    s.push(Button.ROLL_BACK, "prod-a")
    s.mail.drain()
    s.approve("prod-a", rollback=True)


@caught_as("rollback: ", sabotage.with_slots_shared_by_rollbacks)
def a_rollback_passes_another_teams_slow_step(s):
    _upgrade(s, "prod-a web/prod-b")
    s.dns("prod-b").outcomes = ["slow"]
    s.approve("prod-b")
    _roll_back(s)
    s.run()
    s.poll(after=3600)


@caught_as("rollback: ", sabotage.with_every_gate_for_a_rollback)
def a_rollback_passes_a_freeze_and_an_alarm(s):
    _upgrade(s, alarm="errors")
    s.people.type("freeze", "prod", "for the incident")
    s.alarm("prod-a", "ALARM")
    _roll_back(s)


@caught_as("way back: ", sabotage.without_the_way_back)
def an_upgrade_can_be_rolled_back(s):
    _upgrade(s)
    s.checks.append(lambda: buttons.no_way_back(s, s.people))


@caught_as("was not taken back", answering, "app.advance.recorder.automatic_rollback")
@caught_as("was taken back 2 times", sabotage.with_a_new_way_back_each_time)
def on_failure_takes_one_cluster_back_once(s):
    s.begin("prod-a prod-b prod-c", prod=Rules(rolls_back=True, max_parallel=2))
    for name in ("prod-b", "prod-c"):
        s.dns(name).outcomes = ["fail-degraded"]
    s.approve("prod-a")
    s.run()


@caught_as("no approval covers", sabotage.with_the_deployed_terms)
def a_way_back_that_was_not_shown_is_not_taken(s):
    s.begin("prod-a", prod=Rules())
    s.dns("prod-a").outcomes = ["fail-degraded"]
    s.approve("prod-a")
    s.redeploy("prod", rolls_back=True)


@caught_as("auto: no person had approved an upgrade of", answering, f"{_AUTO}._is_trusted", True)
def auto_waits_for_a_person_to_go_first(s):
    s.begin("prod-a", prod=Rules(auto=True))
    s.poll()


@caught_as("auto: someone had pressed snooze", answering, "app.approve.dismissals._ending_auto", ())
def snooze_stops_a_patch_that_has_approved_itself(s):
    _upgrade(s, auto=True)
    s.people.type("freeze", "prod", "for now")
    s.publish(DNS_LATER)
    s.poll()
    s.people.dismiss("snooze")
    s.unfreeze("prod")


@caught_as("auto: no person had approved an upgrade since", sabotage.with_auto_after_trouble)
def auto_leaves_an_add_on_alone_after_trouble(s):
    _upgrade(s, auto=True)
    s.degrade("prod-a")
    s.poll()
    s.heal("prod-a")
    s.publish(DNS_LATER)
    s.poll()


@caught_as("auto: no person had approved an upgrade since", sabotage.with_auto_after_trouble)
def auto_is_not_freed_by_an_approval_from_before_the_trouble(s):
    _upgrade(s, "prod-a dev-a", auto=True)
    s.by_hand("dev-a", DNS_LATER)
    s.people.type("freeze", "prod", "for now")
    s.publish(_MINOR)
    s.approve("prod-a")
    s.degrade("dev-a")
    s.poll()
    s.unfreeze("prod")
    s.run()
    s.publish(_ITS_PATCH)
    s.poll()


@caught_as(
    "had withdrawn it", answering, "domain.rollout.track_record.TrackRecord.withdrawn_in", ()
)
def auto_leaves_what_another_region_has_withdrawn(s):
    _upgrade(s, "prod-a web/prod-b", auto=True)
    s.people.type("freeze", "prod", "for now")
    s.eks.release("coredns", DNS_LATER, MINORS)
    s.evidence.note_catalogue()
    s.poll()
    s.eks.withdraw("coredns", DNS_LATER, REGIONS[1])
    s.evidence.note_catalogue()
    for _ in range(4):
        s.poll()
    s.unfreeze("prod")
