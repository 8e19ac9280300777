"""Failures that the user can mend. Each holds its remedy."""


class StyleError(Exception):
    """The job failed for a reason that the message explains."""

    exit_status = 1

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}\n{remedy}")
        self.problem = problem
        self.remedy = remedy


class UsageError(StyleError):
    """An option's value, or a combination of options, is wrong."""

    exit_status = 2
