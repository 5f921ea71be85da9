"""What a team has not been told yet, and which card it belongs on.

Start at `planner.CardPlanner`. It changes a `draft` of the cards: `entries` keeps what is on them
true, and `placement` finds a card for what is new. `cards` holds what is stored, and `offers`
what is derived from it. What to reply comes out as `version_news`, which `bot.app.wording` words.
"""
