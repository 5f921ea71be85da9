"""Rules 1, 2, 6 and 9, and requests that meet a fault."""

from datetime import timedelta

from bot.domain.rollout.progress import Button
from tests.chaos import sabotage
from tests.chaos.fleet import add_cluster
from tests.chaos.sabotage import answering, without_gates
from tests.chaos.scenarios import caught_as
from tests.chaos.twists.ages import MinAge
from tests.chaos.twists.pulls import PullRequests
from tests.support.bot import ANA, BEN, CNI, DAY, DNS, DNS_LATER, DNS_NEXT, EVE, HOUR
from tests.support.observations import Rules

_AFTER_DEV = Rules(after="dev", soak=timedelta(hours=1))


@caught_as("the step was applied twice", sabotage.without_the_token)
def a_request_that_arrives_after_its_resend_is_applied_once(s):
    s.begin("prod-a", prod=Rules())
    s.weather.delays = (400,)
    s.fault("upgrader", "UpdateAddon", "crash meanwhile")
    s.approve("prod-a")


@caught_as("was posted 2 times", answering, "slack.client.SlackChat.find")
def a_card_whose_reply_is_lost_is_posted_once(s):
    s.begin("prod-a", prod=Rules())
    s.approve("prod-a")
    s.fault("notifier", "chat.postMessage", "lose-reply")
    s.run(5)


@caught_as("was confirmed, and then lost", sabotage.without_the_condition_on_a_vote)
def two_votes_at_once_both_count(s):
    s.begin("prod-a", prod=Rules(approvals=2))
    s.just_before("slack", "TransactWriteItems", lambda: s.push(Button.APPROVE, "prod-a", False, 1))
    s.approve("prod-a")


@caught_as("quorum: ", sabotage.without_one_vote_a_person)
def one_person_cannot_vote_twice(s):
    s.begin("prod-a", prod=Rules(approvals=2))
    s.approve("prod-a")
    s.approve("prod-a")


@caught_as("quorum: ", answering, "app.approve.votes._unfit_voters", [])
def the_vote_of_someone_who_has_left_does_not_count(s):
    s.begin("prod-a", prod=Rules(approvals=2))
    s.approve("prod-a")
    s.setup.approvers["pay"] = (BEN, EVE)
    s.setup.deploy()
    s.approve("prod-a")


@caught_as("ended: CANCEL", sabotage.without_the_last_check_of, "plans")
def a_cancel_just_before_the_intent_stops_the_step(s):
    s.begin("prod-a", prod=Rules())
    s.approve_frozen("prod-a")
    s.unfreeze("prod")
    s.just_before("upgrader", "TransactWriteItems", lambda: s.push(Button.CANCEL, "prod-a"))
    s.schedule("upgrader")


@caught_as("window: ", sabotage.without_the_window)
def a_step_waits_for_its_window(s):
    s.begin("prod-a", prod=Rules(hours=range(2, 6)))
    s.approve("prod-a")


@caught_as("not the one that was shown", without_gates, "not_as_shown")
def a_cluster_that_is_made_again_is_not_approved(s):
    s.begin("prod-a", prod=Rules())
    s.approve_frozen("prod-a")
    s.eks.delete_cluster(s.find("prod-a"))
    s.evidence.deletions["prod-a"].append(s.clock.now())
    add_cluster(s, "prod-a", "pay", addons={"coredns": DNS})
    s.unfreeze("prod")


@caught_as("health: ", without_gates, "turned_ill", "not_healed")
def ill_health_that_was_not_shown_voids_the_approval(s):
    s.begin("prod-a", prod=Rules())
    s.approve_frozen("prod-a")
    s.degrade("prod-a")
    s.unfreeze("prod")


@caught_as("alarm: it started", without_gates, "alarms_not_quiet")
def no_step_starts_while_an_alarm_has_no_data(s):
    s.begin("prod-a", prod=Rules(alarm="errors"))
    s.alarm("prod-a", "INSUFFICIENT_DATA")
    s.approve("prod-a")
    s.alarm("prod-a", "OK")


@caught_as("green: ", sabotage.with_green_for_whatever_is_installed)
def a_cluster_that_has_turned_ill_is_not_green(s):
    s.begin("prod-a", prod=Rules())
    s.approve("prod-a")
    s.run()
    s.degrade("prod-a")


@caught_as("canary: ", without_gates, "out_of_turn")
def one_cluster_goes_first(s):
    s.begin("prod-a prod-b", prod=Rules(max_parallel=2))
    s.approve("prod-a")


@caught_as("max_parallel: ", without_gates, "no_slot")
def two_teams_share_the_slots_of_an_environment(s):
    s.begin("prod-a web/prod-b", prod=Rules())
    s.approve("prod-a")
    s.approve("prod-b")


def _soak_begins(s, prod=_AFTER_DEV):
    s.begin("dev-a prod-a", dev=Rules(), prod=prod)
    s.approve("dev-a")
    s.approve("prod-a")
    s.run()
    s.poll()


@caught_as("soak: ", sabotage.with_unseen_time_counted)
def a_day_without_polls_is_no_soak(s):
    _soak_begins(s)
    s.poll(after=DAY)


@caught_as("soak: ", sabotage.with_the_deployed_terms)
def a_deploy_cannot_shorten_the_soak_that_was_shown(s):
    _soak_begins(s, Rules(after="dev", soak=timedelta(hours=5)))
    s.redeploy("prod", soak=timedelta(minutes=10))
    s.poll()


@caught_as("soak: ", sabotage.with_the_shown_terms)
def a_deploy_can_lengthen_a_soak(s):
    _soak_begins(s, Rules(after="dev", soak=timedelta(minutes=30)))
    s.redeploy("prod", soak=timedelta(hours=5))
    s.poll(after=HOUR / 2)


@caught_as("soak: ", without_gates, "soak_impossible")
def a_soak_that_becomes_impossible_voids_the_approval(s):
    s.begin("dev-a prod-a", dev=Rules(), prod=_AFTER_DEV)
    s.approve("prod-a")
    s.by_hand("dev-a", DNS_LATER)
    s.publish(DNS_LATER)


@caught_as("round: vpc-cni was not done", without_gates, "round_waits", "no_slot", "busy")
def a_round_takes_the_network_first(s):
    s.build("prod-a", {"coredns": DNS, "vpc-cni": CNI[0]}, prod=Rules())
    s.open()
    s.publish(DNS_NEXT)
    s.publish(CNI[1], "vpc-cni")
    s.people.type("upgrade", "prod", "all", ANA)
    s.mail.drain()
    s.approve("prod-a")


@caught_as("min_age: ", answering, "domain.versions.eligible.EligibleVersions._old_enough", True)
def a_young_version_is_not_offered(s):
    s.build("prod-a", prod=Rules())
    s.checks.append(MinAge(s, s.people, None).check)
    s.open()
    s.publish(DNS_NEXT)


@caught_as("has no plan for prod-b", answering, "domain.pins.moves._why_it_stays")
def a_shared_pin_waits_for_every_team_that_it_serves(s):
    s.build("prod-a web/prod-b", prod=Rules())
    s.checks.append(PullRequests(s, s.people, None, [["prod-a", "prod-b"]]).check)
    s.open()
    s.publish(DNS_NEXT)
    s.approve("prod-a")
