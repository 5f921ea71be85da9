"""The notifier: cards, plans and messages, kept in step with the store.

Start at `notifier`. Each pass brings the cards up to date, and sends the messages that wait.

- A wake-up after a press or a step names the teams that it concerns. The pass then redraws only
  their cards, and looks for no news.
- One pass serves every wake-up that was waiting for it (`wake_ups`). A pass that runs out of time
  keeps what it has written, and the upgrader's next tick asks for another.
- Each message is posted once (`outbox`), and in order: a new one waits for an older one to the same
  team or thread, for at most one lease. A reply that its thread refuses goes to the channel.
- Each team's cards for an add-on, each digest and each message has its own error boundary
  (`bot.app.boundary`) and share of the time (`bot.app.turns`).
"""
