"""YAML as it was typed: every scalar stays text, and every value keeps its line."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from bot.config.errors import ConfigError, Problem, quoted

MAX_DEPTH = 20
MAX_VALUES = 50_000
MAX_VALUE_LENGTH = 1024

Where = tuple[str | int, ...]

_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool", "seq", "map")}
_NOTHING = ("", "~", "null", "Null", "NULL")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep, or an alias contains itself"
_TOO_MANY = f"the file holds more than {MAX_VALUES:,} values, counting what its aliases repeat"


class Document(Struct, frozen=True):
    values: Any  # Dicts, lists, text, and None where a value was left out.
    lines: dict[Where, int]

    def problem(self, where: Where, message: str) -> Problem:
        while where and where not in self.lines:
            where = where[:-1]
        return Problem(self.lines.get(where, 1), message)


class _Stop(Exception):
    def __init__(self, mark: Any, message: str) -> None:
        self.problem = Problem(mark.line + 1, message)


def read_document(text: str, name: str) -> Document:
    reader = _Reader()
    try:
        root = _compose(text)
        values = reader.value(root, (), 0) if root else None
    except _Stop as stop:
        reader.problems.append(stop.problem)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        reader.problems.append(Problem(line, "this line holds a control character"))
    if reader.problems:
        raise ConfigError(name, reader.problems)
    return Document(values, reader.lines)


class _Composer(yaml.BaseLoader):
    """Stops at the limits, before PyYAML runs out of stack or time."""

    depth = composed = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.depth, self.composed = self.depth + 1, self.composed + 1
        if self.depth > MAX_DEPTH or self.composed > MAX_VALUES:
            mark = self.peek_event().start_mark  # type: ignore[no-untyped-call]
            raise _Stop(mark, _TOO_DEEP if self.depth > MAX_DEPTH else _TOO_MANY)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def _compose(text: str) -> yaml.Node | None:
    composer = _Composer(text)
    try:
        return composer.get_single_node()
    except yaml.MarkedYAMLError as error:
        # Text pasted from a web page or a chat: the parser trips some way after the cause.
        for mark in filter(None, (error.context_mark, error.problem_mark)):
            if "\xa0" in text[mark.index - mark.column :].partition("\n")[0].partition("#")[0]:
                raise _Stop(mark, "this line holds a non-breaking space; retype it") from error
        raise _Stop(error.problem_mark, _syntax(error)) from error
    except (ValueError, OverflowError) as error:  # PyYAML lets these out for "\UFFFFFFFF".
        mark = composer.get_mark()
        raise _Stop(mark, "not valid YAML: an escape or a number is out of range") from error


def _syntax(error: yaml.MarkedYAMLError) -> str:
    problem, context = error.problem or "", error.context or ""
    if "'\\t'" in problem:
        return "YAML does not allow a tab here; use spaces"
    if "'`'" in problem:
        return "not valid YAML: remove the backticks"
    if "single document" in context:
        return "a second YAML document starts here; the file must hold only one"
    if "alias" in context or "undefined alias" in problem:
        return f"not valid YAML: {problem[:200]}; a glob that starts with * needs quotes"
    began = f" ({context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"not valid YAML: {problem[:200]}{began}"


class _Reader:
    """Expands aliases and merges, counting as it goes: a small file can expand without bound."""

    def __init__(self) -> None:
        self.lines: dict[Where, int] = {}
        self.problems: list[Problem] = []
        self._seen = 0

    def value(self, node: yaml.Node, where: Where, depth: int) -> Any:
        self._admit(node, depth)
        self.lines.setdefault(where, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*where, i), depth + 1) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            values = {}
            for key, item in self._entries(node, depth):
                if key.value not in values:
                    self.lines[*where, key.value] = key.start_mark.line + 1
                    values[key.value] = self.value(item, (*where, key.value), depth + 1)
            return values
        return None if _is_bare(node, *_NOTHING) else self._text(node)

    def _entries(self, node: yaml.Node, depth: int) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        """A mapping's own entries and then the merged ones, so that the first of a name wins."""
        first_lines: dict[str, int] = {}
        merged: list[yaml.Node] = []
        for key, item in node.value:
            self._admit(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise _Stop(key.start_mark, "a key must be a single word, not a list or a mapping")
            name, line = self._text(key), key.start_mark.line + 1
            if name in first_lines:
                message = f"the key {quoted(name)} is repeated (first on line {first_lines[name]})"
                self.problems.append(Problem(line, message))
            elif _is_bare(key, "<<"):
                merged = item.value if isinstance(item, yaml.SequenceNode) else [item]
            else:
                yield key, item
            first_lines.setdefault(name, line)
        for source in merged:
            self._admit(source, depth + 1)
            if not isinstance(source, yaml.MappingNode):
                raise _Stop(node.start_mark, "'<<' takes a mapping, or a list of mappings")
            yield from self._entries(source, depth + 1)

    def _admit(self, node: yaml.Node, depth: int) -> None:
        self._seen += 1
        if depth > MAX_DEPTH or self._seen > MAX_VALUES:
            raise _Stop(node.start_mark, _TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY)
        if node.tag not in _TAGS:
            raise _Stop(node.start_mark, f"the YAML tag {quoted(node.tag)} is not supported")

    def _text(self, node: yaml.Node) -> str:
        text: str = node.value.rstrip("\n")  # A block scalar ends in one.
        if len(text) > MAX_VALUE_LENGTH:
            message = f"{quoted(text)} is longer than {MAX_VALUE_LENGTH:,} characters"
            raise _Stop(node.start_mark, message)
        if _UNPRINTABLE.search(text):
            raise _Stop(node.start_mark, f"{quoted(text)} holds a control character")
        return text


def _is_bare(node: yaml.Node, *spellings: str) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in spellings
