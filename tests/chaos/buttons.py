"""At the end of a run: what was sent can be rolled back, and a button that is shown can act."""

from bot.domain.rollout.progress import Button


def check(stage, people):
    """Unlike the other checks, these press things, so they come last and a run has only one."""
    tried = stage.random.choice((_dead_buttons, no_way_back))
    return list(tried(stage, people))


def _dead_buttons(stage, people):
    """One of each kind, with the cards redrawn in between. The upgrader does not run."""
    for button in stage.random.sample(list(Button), len(Button)):
        if found := people.buttons(button):
            pressed = stage.random.choice(found)
            voted = {vote.by.id for vote in pressed.plan.votes if button is Button.APPROVE}
            approvers = stage.evidence.approvers(pressed.plan.team)
            user = next(user for user in approvers if user not in voted)
            stage.totals["buttons tried"] += 1
            if not (act := people.press(pressed, user)).confirmed:
                yield f"buttons: {button.name} on {pressed.screen.ts} cannot act: {act.answer}"
            stage.mail.drain(only="notifier")


def no_way_back(stage, people):
    evidence = stage.evidence
    for send, before in _ways_back(stage):
        listed = before in evidence.offered_now(send.cluster, send.addon)
        if not listed or evidence.did("block", f"{send.addon} {before}"):
            continue
        stage.totals["ways back tried"] += 1
        if not _is_offered(evidence, send, before):
            own = [each for each in people.buttons(Button.ROLL_BACK) if each.plan.id == send.plan]
            user = evidence.approvers(evidence.offers[send.plan].team)[0]
            if own:
                people.press(own[0], user)
            else:  # Its card has closed, or a later plan has taken its place there.
                people.type("rollback", f"{send.cluster} {send.addon}", user=user)
            stage.mail.drain(only="notifier")
        if not _is_offered(evidence, send, before):
            yield f"way back: {send.addon} on {send.cluster} cannot be rolled back to {before}"


def _ways_back(stage):
    """Each upgrade that is still installed, and the version that its rollback should go to."""
    evidence = stage.evidence
    last = {(s.cluster, s.addon): s for s in evidence.sends if s.before != s.version}
    for key, send in last.items():
        offer, addon = evidence.offers[send.plan], stage.addon(*key)
        moved = any(at > send.at and what == "version" for at, what in evidence.meddling[key])
        if addon and addon.version == send.version and not offer.rollback and not moved:
            yield send, offer.routes[send.cluster][0]


def _is_offered(evidence, send, before):
    return any(
        (change.name, change.target) == (send.cluster, before)
        for card in evidence.on_show()
        for shown in card.view.plans
        if shown.plan.rollback and shown.plan.is_live and card.addon == send.addon
        for change in shown.plan.changes
    )
