"""Commands that change something: cards on demand, and blocks."""

from bot.app.approve import controls
from bot.app.approve.bundles import request_bundle
from bot.app.approve.requests import NAMED_VERSIONS, request_upgrade
from bot.app.approve.rollbacks import request_rollback
from bot.slack.commands.call import Call, Usage
from bot.slack.views.blocks import View
from bot.slack.views.outcome import outcome_view
from bot.slack.views.text import escape


def upgrade(call: Call) -> View:
    *selector, addon = call.arguments(2)
    version = None
    if addon.lower() in NAMED_VERSIONS or addon.lower().removeprefix("v")[:1].isdigit():
        *selector, addon, version = *selector, addon
    if not selector:
        raise Usage
    if addon.lower() == "all":
        if version:
            raise Usage
        clusters = call.assessment.select(selector)
        return outcome_view(request_bundle(call.who, call.assessment, clusters))
    listing = call.listing(addon)
    clusters, target = call.assessment.select(selector), version and version.lower()
    if version and target not in NAMED_VERSIONS:
        target = listing.find_version(version)
    return outcome_view(request_upgrade(call.who, call.assessment, clusters, listing.addon, target))


def rollback(call: Call) -> View:
    *selector, addon = call.arguments(2)
    clusters = call.assessment.select(selector)
    return outcome_view(
        request_rollback(call.who, call.assessment, clusters, call.listing(addon).addon)
    )


def block(call: Call) -> View:
    addon, version, *_ = call.arguments(3)
    listing = call.listing(addon)
    reply = controls.block(
        call.who, listing.addon, listing.find_version(version), call.words.rest(2)
    )
    return View(escape(reply))


def unblock(call: Call) -> View:
    addon, version, *_ = call.arguments(2)
    listing = call.listing(addon)
    return View(escape(controls.unblock(call.who, listing.addon, listing.find_version(version))))
