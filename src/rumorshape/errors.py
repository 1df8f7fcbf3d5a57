"""The exceptions. Each message names the cause and the fix, and is fit to show a user as it stands."""


class RumorshapeError(Exception):
    """Base of every error that rumorshape raises on purpose."""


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
