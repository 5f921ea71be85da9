"""What the import contracts cannot check."""

import ast
import re
from collections import Counter
from pathlib import Path

import bot

SOURCE = Path(bot.__file__).parent
THREE_WORDS = re.compile(r"[A-Za-z']{2,},? [a-z']{2,},? [a-z']{2,}")


def trees(folder):
    return {path: ast.parse(path.read_text()) for path in sorted(folder.rglob("*.py"))}


def sentences(tree):
    """Docstrings, patterns and the messages of programming errors are for no user to read."""
    exempt = {
        inner
        for node in ast.walk(tree)
        if isinstance(node, ast.Expr)
        or ast.unparse(node).startswith(("re.compile(", "ValueError(", "IllegalTransition("))
        for inner in ast.walk(node)
    }
    strings = (n for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in exempt)
    return [n.value for n in strings if isinstance(n.value, str) and THREE_WORDS.search(n.value)]


def test_a_sentence_is_told_from_a_docstring():
    tree = ast.parse('def f(x):\n    "Says it all."\n    return f"{x} is not healthy"')

    assert sentences(tree) == [" is not healthy"]


def test_the_domain_has_no_sentences():
    found = {str(path): sentences(tree) for path, tree in trees(SOURCE / "domain").items()}

    assert [each for each in found.items() if each[1]] == []


def test_no_two_public_types_have_one_name():
    nodes = (node for tree in trees(SOURCE).values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))

    assert [name for name, times in names.items() if times > 1 and name[0] != "_"] == []
