"""What people read, kept as text in tests/slack/snapshots. `--update-snapshots` rewrites it."""

import re
from pathlib import Path

from sandbox.services.slack.blocks import violations

FOLDER = Path(__file__).parents[1] / "slack/snapshots"


def as_text(message):
    """A message as it reads: its notification, its text, and its buttons with their questions."""
    assert violations(message.blocks) == []
    lines = [f"(notification) {message.text}"]
    for block in message.blocks:
        parts = block.get("elements", [block.get("text"), block.get("accessory")])
        controls = [part for part in parts if part and part["type"] in ("button", "overflow")]
        lines += (part["text"] for part in parts if part and part not in controls)
        if controls:
            lines.append(" ".join(map(_control, controls)))
        questions = (control["confirm"] for control in controls if "confirm" in control)
        lines += (f"  (asks) {q['title']['text']} {q['text']['text']}" for q in questions)
    return "\n".join(lines)


def _control(element):
    if element["type"] == "overflow":
        return f"[⋯ {', '.join(option['text']['text'] for option in element['options'])}]"
    return f"[{element['text']['text']}]"


class Snapshot:
    def __init__(self, name, update):
        self._path, self._update, self._parts = FOLDER / f"{name}.txt", update, []

    def add(self, heading, *shown):
        """Each of `shown` is a message or plain text."""
        texts = (each if isinstance(each, str) else as_text(each) for each in shown)
        self._parts.append("\n".join((f"## {heading}", "\n\n".join(texts))))

    def check(self):
        text = "\n\n".join(self._parts) + "\n"
        # An id is made from the time, which each look at the simulated clock moves.
        text = re.sub(r"(?<=eksbot card )[0-9a-f]{20}", "ID", text)
        text = re.sub(r"(?<=/p)\d{16}", "TS", text)
        if self._update:
            self._path.write_text(text, encoding="utf-8")
        assert text == self._path.read_text(encoding="utf-8")


def lines_of(message):
    """As a reader counts them: a row of buttons is one."""
    return sum(not line.startswith(("(", "  (")) for line in as_text(message).splitlines())
