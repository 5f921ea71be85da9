"""Whether an approved step may start, and what has become of it. No I/O, no clock, no English.

    plans, runs   what was shown and approved, and each cluster's way along its path
    gates         the one table that says Proceed, Wait or Void; start here
    transitions   the one table that moves a run from phase to phase
    canary        which cluster may go first, and which may follow it
    steps         which event a look at a step in flight amounts to
    watch         the trouble that a poll shows, once no step is looking
    endings       what ends a plan; `binding` says which holds do
    decisions     what a vote and Cancel do to a plan
    progress      plans + what is installed now, for the card and `/eks status`

A reason is a code with parameters (`reasons`), and `bot.app.wording.reasons` words it.
"""
