"""What the package raises and warns of."""


class Error(Exception):
    """wattmark could not do what was asked. The message says why."""

    # A KeyError would put the message in quotes.
    __str__ = Exception.__str__


class NoFigureError(Error):
    """The readings, or the recorded runs, support no figure."""


class NoProfileError(Error, KeyError):
    """Nothing is recorded under that name. It is a KeyError, as gpuest's is."""


class SetupError(Error, KeyError):
    """The profile was recorded on another setup. It is a KeyError, as gpuest's is."""


class ConfigError(Error):
    """An experiment or a study could not start, for its settings or for what this machine lacks."""


class ExperimentError(Error):
    """An experiment failed."""


class StudyError(Error):
    """A study stopped with no run complete."""


class EnergyWarning(UserWarning):
    """Something to know before quoting a figure. The message starts with a stable code and a colon."""
