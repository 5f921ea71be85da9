"""All of a digest that did not fit in its message, as things are now."""

from bot.app.card_views import CardViews
from bot.app.context import Context
from bot.app.digest_cards import open_cards, with_holds_of
from bot.app.messages import Digest
from bot.app.ports import readable
from bot.app.records.fleet import load_assessment
from bot.app.records.outbox import OutboxMessage
from bot.app.records.teams import TeamMemory
from bot.app.reports.addons import ask_addons
from bot.app.reports.digest import holds_to_tell
from bot.app.situations import Situations
from bot.app.wording.errors import UNKNOWN_ID
from bot.domain.errors import BadRequest
from bot.domain.news.cards import Card


def look_up_digest(ctx: Context, team_name: str) -> Digest:
    if not (team := ctx.config.team(team_name)):
        raise BadRequest(UNKNOWN_ID)
    store, assessment = ctx.store, load_assessment(ctx)
    views = CardViews(Situations.reading(store, assessment), readable(store, Card))
    memory = store.get(TeamMemory, team.name) or TeamMemory(team.name)
    posts = {post.key: post for post in readable(store, OutboxMessage)}
    report = ask_addons(assessment, (), team)
    cards = open_cards(views, team.name, memory.first_asked, posts)
    held = map(views.hold, holds_to_tell(report, assessment.fleet.holds, None))
    return Digest(team.name, report, with_holds_of(cards, held), cards, None, ())
