from datetime import timedelta

import pytest

from bot.app.wording.checklist import item_text
from bot.app.wording.errors import message_of, miss_text
from bot.app.wording.notes import note_text
from bot.app.wording.unread import why_text
from bot.domain.errors import Miss, MissCode, NoMatch
from bot.domain.read_problems import ReadCode, ReadProblem
from bot.domain.readiness.checklist import Item, ItemCode, Stage, Topic
from bot.domain.versions.note_codes import AdviceNote, NoteCode


def test_each_code_has_words_of_its_own():
    note = AdviceNote(NoteCode.NO_TAG)
    items = (Item(Stage.FINE, Topic.ADDON, "a", code, why="b", note=note) for code in ItemCode)

    assert len({why_text(ReadProblem(code, ("a",), "b")) for code in ReadCode}) == len(ReadCode)
    assert len({note_text(AdviceNote(code, why="b")) for code in NoteCode}) == len(NoteCode)
    assert len({miss_text(Miss(code, "a")) for code in MissCode}) == len(MissCode)
    assert all(item_text(item, "1.34") for item in items)


@pytest.mark.parametrize("cause", ["access denied", "{cause} {0} }"])
def test_a_cause_is_quoted_as_it_came_inside_the_problems_that_wrap_it(cause):
    failing = ReadProblem(ReadCode.FAILING, cause=cause, age=timedelta(hours=3))

    said = why_text(ReadProblem(ReadCode.CATALOGUE, cause=failing))

    assert said == f"catalogue: {cause} (showing data from 3 h ago)"


def test_words_that_match_nothing_are_answered_with_the_nearest_names():
    error = NoMatch(MissCode.NO_CLUSTER, "{prd}", ["prod", "pre"])
    assert message_of(error) == "No cluster matches {prd}. Did you mean prod or pre?"
