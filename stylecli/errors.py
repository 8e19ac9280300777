"""Failures that the user can mend. Each holds its remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class StyleError(Exception):
    """The job failed for a reason that the message explains."""

    exit_status = 1

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}\n{remedy}")
        self.problem = problem
        self.remedy = remedy


class TooLargeError(StyleError):
    """An input is past a limit."""


class UsageError(StyleError):
    """An option's value, or a combination of options, is wrong."""

    exit_status = 2


@contextmanager
def parsing(what: str, remedy: str) -> Iterator[None]:
    """Around code that takes a user's file apart, and trusts it to have the right shape."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, EOFError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise StyleError(f"{what} cannot be read: {cause}.", remedy) from error
