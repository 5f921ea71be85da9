"""The one place where an error becomes a message and an exit status."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from click.exceptions import Exit

from bot.app.ports import NewerFormat, Unavailable, Unreadable
from bot.app.wording.errors import message_of
from bot.app.wording.phrases import count
from bot.app.wording.unread import lines_by_cause
from bot.cli.output import complain
from bot.config.errors import ConfigError
from bot.domain.errors import BadRequest
from bot.domain.fleet.snapshot import Unread

_SCOPES_NAMED = 6


class ExitStatus(IntEnum):
    OK = 0
    UNREAD = 1
    USAGE = 2
    FOUND = 3
    INTERRUPTED = 130


class NothingRead(Unavailable):
    """Every source failed. That usually has one cause, which is then said once."""

    def __init__(self, unread: Sequence[Unread]) -> None:
        self.unread = tuple(unread)
        first, *others = lines_by_cause(unread, _SCOPES_NAMED)
        more = f" (and {count(len(others), 'other cause')}; --json lists all)" if others else ""
        super().__init__(f"could not read {first}{more}")


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        for line in str(error).split("\n"):
            complain(line, prefix="")  # Editors and CI look for `FILE:LINE:` at the start.
        raise Exit(ExitStatus.USAGE) from error
    except BadRequest as error:
        complain(message_of(error))
        raise Exit(ExitStatus.USAGE) from error
    except (Unavailable, NewerFormat, Unreadable) as error:
        complain(str(error))
        raise Exit(ExitStatus.UNREAD) from error


def conclude(unread: Sequence[Unread]) -> ExitStatus:
    """Ends an answer: says on stderr why each thing was not read, and gives the exit status."""
    for cause in lines_by_cause(unread, _SCOPES_NAMED):
        complain(f"could not read {cause}")
    return ExitStatus.UNREAD if unread else ExitStatus.OK
