"""Commands that change something: cards on demand, and blocks."""

from bot.app.approve import controls
from bot.app.approve.requests import NAMED_VERSIONS, request_upgrade
from bot.app.approve.rollbacks import request_rollback
from bot.app.approve.rounds import request_round
from bot.slack.commands.typed import TypedCommand, Usage
from bot.slack.views.blocks import View
from bot.slack.views.outcome import outcome_view
from bot.slack.views.text import escape


def upgrade(typed: TypedCommand) -> View:
    *selector, addon = typed.arguments(2)
    version = None
    if addon.lower() in NAMED_VERSIONS or addon.lower().removeprefix("v")[:1].isdigit():
        *selector, addon, version = *selector, addon
    if not selector:
        raise Usage
    if addon.lower() == "all":
        if version:
            raise Usage
        return outcome_view(request_round(typed.who, typed.assessment, selector))
    listing = typed.listing(addon)
    clusters, target = typed.assessment.select(selector), version and version.lower()
    if version and target not in NAMED_VERSIONS:
        target = listing.find_version(version)
    return outcome_view(
        request_upgrade(typed.who, typed.assessment, clusters, listing.addon, target)
    )


def rollback(typed: TypedCommand) -> View:
    *selector, addon = typed.arguments(2)
    clusters = typed.assessment.select(selector)
    return outcome_view(
        request_rollback(typed.who, typed.assessment, clusters, typed.listing(addon).addon)
    )


def block(typed: TypedCommand) -> View:
    addon, version, *_ = typed.arguments(3)
    listing = typed.listing(addon)
    reply = controls.block(
        typed.who, listing.addon, listing.find_version(version), typed.words.rest(2)
    )
    return View(escape(reply))


def unblock(typed: TypedCommand) -> View:
    addon, version, *_ = typed.arguments(2)
    listing = typed.listing(addon)
    return View(escape(controls.unblock(typed.who, listing.addon, listing.find_version(version))))
