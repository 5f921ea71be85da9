"""The commands that apply a card by hand."""

from collections.abc import Iterator, Sequence

from bot.app.messages import CardCommands
from bot.app.wording.commands import Recipe, recipes
from bot.app.wording.titles import title
from bot.domain.fleet.clusters import Scope
from bot.domain.news.offers import Offer
from bot.slack.views.blocks import Block, View, section
from bot.slack.views.text import code_block, dotted, escape, lines, names


def commands_view(cards: Sequence[CardCommands]) -> View:
    items = [
        item
        for each in cards
        for entry in each.entries
        if entry.has_commands
        for item in command_items(each.card.addon, [entry])
    ]
    if not items:
        return View("There is nothing left to apply on this card.")
    return View(
        f"*The commands for {names(title(each.card.addon) for each in cards)}*", items=items
    )


def command_items(addon: str, entries: Sequence[Offer]) -> Iterator[list[Block]]:
    """Each tool has a code block of its own, so that copying one runs no other."""
    for entry in entries:
        heading = dotted(
            f"By hand: *{escape(entry.name)}* in account {Scope.of(entry.cluster).account}",
            not entry.managed and "adopts it as an EKS add-on",
            "use one of these",
        )
        first, *others = map(_recipe, recipes(addon, entry))
        yield [block for text in (lines(heading, first), *others) for block in section(text)]


def _recipe(recipe: Recipe) -> str:
    label = dotted(f"*{recipe.tool}*", escape(" ".join(recipe.notes)))
    return lines(label, recipe.lines and code_block(recipe.lines))
