import pytest

from bot.app.answer.status import ask_status
from bot.app.records.fleet import load_assessment
from bot.app.records.images import load_watched
from bot.app.reports.addons import ask_addons
from bot.app.reports.images import Availability, ask_images
from bot.domain.assessment import Priority
from tests.support.bot import CHANNEL, CNI, DNS_NEXT, MINORS, MINUTE, POLL, buttons, team, text_of

REPOSITORY = "eks/amazon-k8s-cni"


@pytest.fixture(autouse=True)
def polling_images(bot):
    bot.polls_images = True


def images(bot, addon):
    ctx = bot.deployment.wiring().ctx
    fleet, stored = load_assessment(ctx).fleet, load_watched(ctx)
    return ask_images(
        fleet, ctx.config, stored.repositories, addon, bot.clock.now(), stored.read_at
    )


def addons(bot):
    return ask_addons(load_assessment(bot.deployment.wiring().ctx), ())


def problems(bot):
    """All that `status` counts as a problem."""
    health = ask_status(bot.deployment.wiring().ctx)
    return [*health.unread, *health.undelivered, *health.failures]


def test_three_pages_with_a_429_in_the_middle_tell_installable_from_published(bot):
    bot.registry.page_size = 2
    bot.registry.push(REPOSITORY, "v1.18.0", "v1.19.7", "v1.19.7-rc1", "latest")
    bot.registry.fail("tags", "throttle", page=2)
    bot.start()
    bot.registry.push(REPOSITORY, "v1.20.0", architectures=["amd64"])
    bot.tick(POLL)
    calls = bot.registry.count()

    answer = bot.ask("images cni")

    text, report = text_of(answer), images(bot, "cni")
    rows = {row.tag: row for row in report.listings[0].rows}
    new, installable = rows["v1.20.0"], rows["v1.19.6"]
    assert next(iter(rows)) == "v1.20.0"
    assert new.availability is Availability.PUBLISHED
    assert (installable.availability, installable.addon_version) == (
        Availability.INSTALLABLE,
        CNI[0],
    )
    assert f"amd64 · `{bot.registry.digest(REPOSITORY, 'v1.20.0')[:19]}`" in text
    assert "/v1.20.0/config/master/aws-k8s-cni.yaml|" in text
    assert (report.now - min(report.read_at, new.first_seen)).total_seconds() < MINUTE
    assert report.unread == ()
    assert (buttons(answer), bot.cards(), bot.notes()) == ({}, [], [])
    assert bot.registry.count() == calls


def test_eks_distro_images_are_labelled(bot):
    bot.start()

    [listing] = images(bot, "coredns").listings

    assert listing.distro
    assert {row.kubernetes_manifest for row in listing.rows} == {None}


def test_a_missing_repository_shows_in_status_and_holds_up_nothing(bot):
    bot.cluster("prod-eu")
    bot.start(images={"coredns": ["acme/nothing"]})
    assert {row.priority for row in addons(bot).rows} == {Priority.CURRENT}
    assert addons(bot).unread == ()

    bot.release("coredns", DNS_NEXT)

    assert len(bot.cards()) == 1
    assert addons(bot).unread == ()
    [problem], report = problems(bot), images(bot, "coredns")
    assert problem.scope == "images/acme/nothing"
    assert (report.listings[0].rows, report.unread) == ((), (problem,))


def test_an_outage_shows_the_last_tags_with_their_age_until_it_ends(bot):
    bot.start()
    bot.registry.fail(None, "hang-up", times=None)
    bot.tick(POLL)

    report = images(bot, "vpc-cni")
    assert [item.scope for item in report.unread] == [f"images/{REPOSITORY}"]
    assert round((report.now - report.read_at).total_seconds()) == POLL
    assert "`v1.19.6`" in bot.say("images vpc-cni")
    assert len(problems(bot)) == 3

    bot.registry.heal()
    bot.tick(POLL)
    assert problems(bot) == []


def test_a_team_that_asked_gets_one_note_a_release_even_if_slacks_reply_is_lost(bot):
    bot.start(teams={"platform": team(image_alerts=True), "other": team("COTHER")})
    bot.tick(POLL)
    assert bot.notes() == []

    bot.registry.push(REPOSITORY, "v1.20.0", "v1.20.0-eksbuild.1")
    bot.slack.fail("chat.postMessage", "lose-reply")
    bot.tick(POLL)
    bot.registry.push(REPOSITORY, "v1.20.0-eksbuild.2")
    bot.eks.release("vpc-cni", "v1.20.0-eksbuild.2", MINORS)
    bot.tick(POLL)
    bot.tick(POLL)

    [note] = bot.notes()
    assert "VPC CNI v1.20.0," in note
    assert "published, not yet an EKS add-on" in note
    assert buttons(bot.slack.messages(CHANNEL)[-1]) == {}
    assert bot.notes("COTHER") == []


def test_turning_image_alerts_on_tells_nothing_of_the_past(bot):
    bot.start()
    bot.registry.push(REPOSITORY, "v1.20.0")
    bot.tick(POLL)

    bot.start(teams={"platform": team(image_alerts=True)})
    bot.tick(POLL)

    assert bot.notes() == []
