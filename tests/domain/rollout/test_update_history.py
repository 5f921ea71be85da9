import random
from uuid import UUID

import pytest

from bot.domain.rollout.update_history import new_since, remembered, worth_describing


def ids(count, seed=0):
    source = random.Random(seed)
    return [str(UUID(int=source.getrandbits(128))) for _ in range(count)]


@pytest.mark.parametrize("past", [0, 1, 20, 21, 5000])
@pytest.mark.parametrize("new", [0, 1, 3])
def test_new_updates_are_found_wherever_they_are_listed(past, new):
    earlier, later = ids(past), ids(new, seed=1)

    assert new_since(remembered(earlier), sorted(earlier + later)) == sorted(later)


def test_what_is_remembered_does_not_grow_with_the_history():
    assert len("".join(remembered(ids(5000)))) < 500


def test_an_old_update_is_never_taken_for_new_however_the_list_has_changed():
    earlier, later = ids(300), ids(40, seed=1)

    for gone in range(0, 300, 20):
        found = new_since(remembered(earlier), earlier[gone:] + later[: gone // 7])
        assert set(found) <= set(later)


def test_a_long_list_of_plain_ids_counts_in_full():
    earlier = ids(500)

    assert new_since(tuple(earlier), [*earlier, "ours"]) == ["ours"]


def test_a_history_of_over_a_hundred_is_not_described():
    assert (len(worth_describing(ids(100))), len(worth_describing(ids(101)))) == (100, 0)
