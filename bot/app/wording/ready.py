"""What Slack and the terminal both say about readiness. It is plain text."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from bot.app.reports.ready import Group, Readiness
from bot.app.wording.checklist import item_text, remedy_lines
from bot.app.wording.phrases import count
from bot.domain.readiness.checklist import Checklist, Section, Stage, Topic, Verdict

REMEDY = "→"  # Leads a line that belongs to the step above it.

VERDICTS = {
    Verdict.BLOCKED: "blocked",
    Verdict.UNKNOWN: "unknown",
    Verdict.PREPARE: "steps come first",
    Verdict.PARTLY_CHECKED: "ready as far as checked",
    Verdict.READY: "ready",
}
_TALLIES = VERDICTS | {Verdict.PREPARE: "with steps first"}
_STEPS = (Stage.BLOCKER, Stage.FIRST, Stage.CONTROL_PLANE, Stage.AFTER)
_LEADS = {
    Stage.BLOCKER: "Blocker",
    Stage.UNREAD: "Not read",
    Stage.FIRST: "First",
    Stage.CONTROL_PLANE: "",
    Stage.AFTER: "Afterwards",
    Stage.UNCHECKED: "Not checked",
}


def headline(readiness: Readiness) -> str:
    subject = " ".join(readiness.selector) or "All clusters"
    goal = f"Kubernetes {readiness.kubernetes}" if readiness.kubernetes else "the next Kubernetes"
    found = Counter[Verdict]()
    for group in readiness.groups:
        found[group.checklist.verdict] += len(group.clusters)
    tallies = _TALLIES | {Verdict.NOTHING_TO_DO: _arrived(readiness)}
    tally = ", ".join(f"{found[v]:,} {words}" for v, words in tallies.items() if found[v])
    hidden = readiness.unread and Verdict.UNKNOWN not in found
    doubt = "; not everything could be read" if hidden else ""
    return f"{subject}, for {goal}: {tally or 'no clusters were found'}{doubt}"


def verdict_words(checklist: Checklist, readiness: Readiness) -> str:
    if checklist.verdict is not Verdict.NOTHING_TO_DO:
        return VERDICTS[checklist.verdict].capitalize()
    if readiness.kubernetes not in (None, checklist.kubernetes):
        return "Already past it"
    return "Already on it" if readiness.kubernetes else "Already on the newest"


def _arrived(readiness: Readiness) -> str:
    if not readiness.kubernetes:
        return "already on the newest"
    there = (g.checklist for g in readiness.groups if g.checklist.verdict is Verdict.NOTHING_TO_DO)
    past = any(checklist.kubernetes != readiness.kubernetes for checklist in there)
    return "already on it or past it" if past else "already on it"


def groups_shown(readiness: Readiness) -> list[Group]:
    """Checklists that differ only in which versions are fine read alike, so they are shown once."""
    alike: dict[object, Group] = {}
    for group in readiness.groups:
        checklist = group.checklist
        said = tuple((s.kubernetes, *checklist_lines(s)) for s in checklist.sections)
        key = (checklist.kubernetes, checklist.support, checklist.doubt, said)
        earlier = alike[key].clusters if key in alike else ()
        alike[key] = Group(checklist, (*earlier, *group.clusters))
    return list(alike.values())


def standing(checklist: Checklist, now: datetime) -> str:
    """The present minor, and the end of its support."""
    if not checklist.kubernetes:
        return "Its Kubernetes version was not read"
    minor, own = checklist.support, f"On {checklist.kubernetes}"
    if not minor or not minor.standard_ends:
        return f"{own}; the end of its support is not known"
    if now < minor.standard_ends:
        days = count((minor.standard_ends.date() - now.date()).days, "day")
        return f"{own}; standard support ends {minor.standard_ends:%Y-%m-%d}, in {days}"
    ended = f"{own}; standard support ended {minor.standard_ends:%Y-%m-%d}"
    if not minor.extended_ends:
        return ended
    tense = "ends" if now < minor.extended_ends else "ended"
    return f"{ended}, extended {tense} {minor.extended_ends:%Y-%m-%d}"


def checklist_lines(section: Section) -> Iterator[tuple[str, str]]:
    """A lead and a text for each line: the numbered steps, then what needs none."""
    steps = (item for item in section.items if item.stage in _STEPS)
    for number, item in enumerate(steps, 1):
        lead, text = _LEADS[item.stage], item_text(item, section.kubernetes)
        through = f" (through {', '.join(item.path[:-1])})" if len(item.path) > 1 else ""
        text = text + through if lead else text.capitalize()
        yield f"{number}. {lead}:" if lead else f"{number}.", text
        yield from ((REMEDY, line) for line in remedy_lines(item, section.kubernetes))
    for item in section.items:
        if item.stage in (Stage.UNREAD, Stage.UNCHECKED):
            yield f"{_LEADS[item.stage]}:", item_text(item, section.kubernetes)
    fine = [item for item in section.items if item.stage is Stage.FINE]
    if addons := [item.subject for item in fine if item.topic is Topic.ADDON]:
        yield f"Can stay as installed on {section.kubernetes}:", ", ".join(addons)
    if any(item.topic is Topic.INSIGHT for item in fine):
        yield "EKS's upgrade insights:", "all passing"
