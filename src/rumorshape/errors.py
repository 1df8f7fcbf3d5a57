"""The exceptions. Each message names the cause and the fix, and is fit to show a user as it stands."""

import re

_OPTION = re.compile(r"(?<![\w'-])--([a-z]+(?:-[a-z]+)*)")
_OTHER_KEYWORDS = {"column": "columns={ROLE: NAME}", "scheduler": "client=", "no-history": "history=False"}


class RumorshapeError(Exception):
    """Base of every error that rumorshape raises on purpose."""

    def __init__(self, message: str) -> None:
        """Messages spell options as the command line does. A note, shown in tracebacks, has the keywords."""
        super().__init__(message)
        if options := dict.fromkeys(_OPTION.findall(message)):
            pairs = (f"--{it} is {_OTHER_KEYWORDS.get(it, it.replace('-', '_') + '=')}" for it in options)
            self.add_note(f"In Python, {' and '.join(pairs)}")


def with_keywords(message: str) -> str:
    """`message` with each option spelled as a keyword or a query parameter.

    >>> with_keywords("--base-rate is 5.")
    'base_rate is 5.'
    """
    return _OPTION.sub(lambda option: option[1].replace("-", "_"), message)


class InputError(RumorshapeError):
    """A file or table is unreadable, damaged or ambiguous."""


class LimitError(InputError):
    """An input is past a documented limit."""


class OptionError(RumorshapeError):
    """An option has a value that cannot be used."""


class LabelError(RumorshapeError):
    """The labels are missing, contradictory or too few for the job."""


class DetectorFileError(RumorshapeError):
    """A detector file is damaged, or was written by a newer release."""


class OutputError(RumorshapeError):
    """A result cannot be written where or how it was asked for."""


class InstallError(RumorshapeError):
    """A library that the job needs cannot be loaded."""
