"""Rules 3, 4 and 5."""

from datetime import timedelta

from bot.domain.rollout.progress import Button
from tests.chaos import sabotage
from tests.chaos.sabotage import answering
from tests.chaos.scenarios import caught_as
from tests.support.bot import DNS, DNS_NEXT, MINUTE
from tests.support.observations import TOO_FEW_REPLICAS, Rules

_NO_BINDING = (answering, "domain.rollout.endings.binding")
_NO_WATCH = (answering, "app.trouble.trouble_on", ())


def _dev_is_upgraded(s, prod="prod-a", dev=None, ticks=3):
    """prod is approved too, and is only kept back by a freeze."""
    s.begin(f"dev-a {prod}", dev=dev or Rules(), prod=Rules())
    s.approve_frozen(prod.rpartition("/")[2])
    s.approve("dev-a")
    s.run(ticks)


@caught_as("hold: a hold had been stored", *_NO_BINDING)
def a_failure_ends_the_plan_of_another_environment(s):
    _dev_is_upgraded(s, ticks=1)
    s.degrade("dev-a")
    s.run(1)
    s.unfreeze("prod")


@caught_as("hold: a hold had been stored", *_NO_BINDING)
def trouble_in_the_watch_ends_the_plan_of_another_team(s):
    _dev_is_upgraded(s, "web/prod-b")
    s.degrade("dev-a")
    s.poll()
    s.unfreeze("prod")


@caught_as("ended with on_hold", sabotage.with_every_incident_binding_every_team)
def an_alarm_after_the_bake_only_warns_another_team(s):
    _dev_is_upgraded(s, "web/prod-b", Rules(alarm="errors"))
    s.alarm("dev-a", "ALARM")
    s.poll()
    s.unfreeze("prod")


@caught_as("hold: a hold had been stored", sabotage.without_the_last_check_of, "controls")
def a_hold_just_before_the_intent_stops_the_step(s):
    _dev_is_upgraded(s)
    s.unfreeze("prod")
    s.just_before("upgrader", "TransactWriteItems", lambda: s.push(Button.ROLL_BACK, "dev-a"))
    s.schedule("upgrader")


@caught_as("hold: a poll had been stored", *_NO_WATCH)
def a_poll_that_the_notifier_has_not_seen_stops_the_step(s):
    _dev_is_upgraded(s)
    s.degrade("dev-a")
    s.poll_alone()
    s.unfreeze("prod")
    s.schedule("upgrader")


@caught_as("hold: a poll had been stored", sabotage.without_the_last_check_of, "worsening")
def a_poll_just_before_the_intent_stops_the_step(s):
    _dev_is_upgraded(s)
    s.degrade("dev-a")
    s.unfreeze("prod")
    s.just_before("upgrader", "TransactWriteItems", s.poll_alone)
    s.schedule("upgrader")


@caught_as(
    "hold: a poll had been stored", answering, "domain.rollout.situation.Situation._looks_bad"
)
def a_poll_of_a_cluster_that_is_baking_stops_the_step(s):
    s.begin("dev-a prod-a", dev=Rules(), prod=Rules())
    s.approve_frozen("dev-a")
    s.approve("prod-a")
    s.run(1)
    s.degrade("prod-a")
    s.poll(after=MINUTE)
    s.eks.denied.add(s.find("prod-a").account)  # The bake cannot see for itself.
    s.unfreeze("dev")
    s.run(1)
    s.eks.denied.clear()


@caught_as("watch: a stored poll shows", sabotage.with_polls_ignored_during_a_step)
def ill_health_that_only_a_poll_sees_during_a_bake_is_trouble(s):
    _dev_is_upgraded(s, ticks=1)
    s.degrade("dev-a")
    s.poll(after=MINUTE)
    s.heal("dev-a")
    s.unfreeze("prod")


@caught_as("watch: a stored poll shows", *_NO_WATCH)
def an_upgrade_by_hand_is_watched(s):
    s.begin("dev-a", dev=Rules())
    s.by_hand("dev-a", DNS_NEXT)
    s.poll()
    s.degrade("dev-a")


@caught_as("(alarm), and there is no hold", answering, "domain.rollout.watch._was_silent_since")
def an_alarm_that_starts_to_fire_in_the_watch_is_trouble(s):
    _dev_is_upgraded(s, dev=Rules(alarm="errors"))
    s.poll()
    s.alarm("dev-a", "ALARM")
    s.poll()
    s.unfreeze("prod")


@caught_as("(went_back), and there is no hold", answering, "domain.rollout.watch._way_back", ())
def an_older_version_installed_by_hand_is_trouble(s):
    _dev_is_upgraded(s)
    s.poll()
    s.by_hand("dev-a", DNS)
    s.poll()
    s.unfreeze("prod")


@caught_as("cause: ", answering, "domain.rollout.watch._is_excused", False)
def replicas_that_return_within_their_grace_are_no_trouble(s):
    _dev_is_upgraded(s, dev=Rules(grace=timedelta(minutes=15)))
    s.degrade("dev-a", *TOO_FEW_REPLICAS)
    s.poll(after=MINUTE)
    s.heal("dev-a")
    s.unfreeze("prod")


@caught_as("cause: ", answering, "domain.fleet.health.AddonState.no_worse_than", False)
def ill_health_from_before_the_upgrade_is_no_trouble(s):
    s.begin("dev-a", dev=Rules())
    s.degrade("dev-a")
    s.poll()
    s.by_hand("dev-a", DNS_NEXT)
    s.degrade("dev-a")


@caught_as("cause: ", sabotage.with_a_rollback_taken_for_one_by_hand)
def a_failed_retry_after_a_rollback_is_no_way_back_by_hand(s):
    s.begin("dev-a", dev=Rules())
    s.dns("dev-a").outcomes = ["succeed", "succeed", "fail"]
    s.approve("dev-a")
    s.run()
    s.push(Button.ROLL_BACK, "dev-a")
    s.mail.drain()
    s.approve("dev-a", rollback=True)
    s.run()
    s.people.type("upgrade", "dev", "coredns")
    s.mail.drain()
    s.approve("dev-a")


@caught_as("was never called", answering, "app.announce.trouble_calls._news", {})
@caught_as("was called", sabotage.without_the_memory_of_calls)
def one_incident_is_one_call(s):
    s.begin("dev-a", dev=Rules())
    s.dns("dev-a").outcomes = ["fail"]
    s.approve("dev-a")
    s.run()
    s.poll()


@caught_as("resume: prod-b", answering, "domain.rollout.canary.Canaries._must_go_first", False)
def the_cluster_in_trouble_goes_first_after_resume(s):
    s.begin("prod-a prod-b", prod=Rules())
    s.by_hand("prod-b", DNS_NEXT)
    s.degrade("prod-b")
    s.poll()
    s.by_hand("prod-b", DNS)
    s.poll()
    s.people.type("upgrade", "prod", "coredns")
    s.mail.drain()
    s.approve("prod-b")
