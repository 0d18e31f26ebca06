"""Measure the energy of Python code, predict it from recorded profiles, and run studies of inference engines.

The wattmark binary reads the sensors and works out every figure. Start with Energy, or with run_study.
"""

from ._documents import ExperimentResult, Section, StudyResult, StudySummary
from ._energy import Energy
from ._errors import ConfigError, EnergyWarning, Error, ExperimentError, NoFigureError, NoProfileError, SetupError, StudyError
from ._measurement import Measurement
from ._results import Estimate, Figure, Recording
from ._studies import ExperimentConfig, StudyConfig, load, run_experiment, run_study

__all__ = [
    "ConfigError",
    "Energy",
    "EnergyWarning",
    "Error",
    "Estimate",
    "ExperimentConfig",
    "ExperimentError",
    "ExperimentResult",
    "Figure",
    "Measurement",
    "NoFigureError",
    "NoProfileError",
    "Recording",
    "Section",
    "SetupError",
    "StudyConfig",
    "StudyError",
    "StudyResult",
    "StudySummary",
    "load",
    "run_experiment",
    "run_study",
]

# Tracebacks and pickles then use the names that are promised, and not the private modules'.
for _name in __all__:
    globals()[_name].__module__ = __name__
