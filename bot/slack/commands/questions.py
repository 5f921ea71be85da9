"""The other commands that only read. All are answered from the store."""

from contextlib import suppress

from bot.app.answer.cards import look_up_commands, look_up_hold, look_up_views
from bot.app.answer.history import ask_history
from bot.app.answer.status import ask_status
from bot.app.jobs import Announce, StartRound
from bot.app.ports import Unavailable
from bot.app.records.rounds import is_running
from bot.domain.fleet.selectors import ALL
from bot.slack.commands.call import Call
from bot.slack.views.blocks import View
from bot.slack.views.catalogue import matrix_view, newest_view, versions_view
from bot.slack.views.commands import commands_view
from bot.slack.views.details import details_view
from bot.slack.views.history import history_view
from bot.slack.views.status import status_view
from bot.slack.views.trouble import hold_view


def versions(call: Call) -> View:
    addon, *minor = call.arguments(1, 2)
    listing = call.listing(addon)
    if not minor:
        return newest_view(listing, (c.kubernetes for c in call.assessment.fleet.clusters))
    return versions_view(listing, None if minor[0].lower() == ALL else listing.find_minor(minor[0]))


def matrix(call: Call) -> View:
    return matrix_view(call.listing(call.arguments(1, 1)[0]))


def status(call: Call) -> View:
    health = ask_status(call.ctx)
    if any(post.refusal for post in health.undelivered):
        # Whoever asks may just have invited the bot. The answer matters more than the wake-up.
        with suppress(Unavailable):
            call.ctx.queues.send(Announce(retry_now=True))
    return status_view(health)


def history(call: Call) -> View:
    return history_view(call.reading(call.arguments(), lambda words: ask_history(call.ctx, words)))


def refresh(call: Call) -> View:
    if is_running(call.assessment.fleet.heartbeats.values(), call.assessment.now):
        return View("eksbot is reading AWS right now. Ask again in a minute.")
    call.ctx.queues.send(StartRound())
    return View("Reading AWS again. Ask in a minute; any news goes to the teams' channels.")


def details(call: Call) -> View:
    return details_view(look_up_views(call.ctx, call.arguments(1, 1)[0]))


def hold(call: Call) -> View:
    return hold_view(*look_up_hold(call.ctx, *call.arguments(2, 2)))


def commands(call: Call) -> View:
    return commands_view(look_up_commands(call.ctx, call.arguments(1, 1)[0]))
