"""Running experiments and studies with `wattmark run`, and opening what it stored."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, Union

from . import _binary
from ._binary import AnyPath
from ._documents import ExperimentResult, StudyResult
from ._errors import ConfigError, EnergyWarning, Error, ExperimentError, StudyError

Config = Union[AnyPath, Mapping[str, Any]]
Progress = Union[bool, None, Callable[[str], object]]
Document = TypeVar("Document", ExperimentResult, StudyResult)

_BAD_INPUT = 2  # an exit status
# The keywords that LLenergyMeasure's run_experiment takes for keys of these sections.
_SECTIONS = {
    "task": ("max_input_tokens", "max_output_tokens", "random_seed"),
    "measurement": (
        "baseline",
        "energy_sampler",
        "latency_profiling",
        "measurement_methodology",
        "measurement_window",
        "steady_state_auto_detect",
        "warmup_discard_fraction",
        "warmup_discard_seconds",
    ),
}


class ExperimentConfig(dict[str, Any]):
    """The keys of an experiment's file, as in ExperimentConfig(engine="vllm", task={"model": "gpt2"}). Any mapping will do."""


class StudyConfig(dict[str, Any]):
    """The keys of a study's file, as in StudyConfig(experiments=[...]). Any mapping will do."""


def run_experiment(
    config: Config | None = None,
    *,
    model: str | None = None,
    engine: str | None = None,
    n_prompts: int | None = None,
    dataset: AnyPath | None = None,
    output_dir: AnyPath | None = None,
    skip_preflight: bool = False,
    progress: Progress = True,
    flags: Iterable[str] = (),
    binary: AnyPath | None = None,
    **settings: Any,
) -> ExperimentResult:
    """Runs one experiment, from a file, a mapping of a file's keys, or keywords alone.

    model, engine, n_prompts and dataset go over config. settings are further keys, for use without one.
    The other arguments, and Ctrl-C, are as for run_study. It raises ConfigError if the run cannot
    start, and ExperimentError if it fails.
    """
    if config is None:
        config = _config_of(settings)
    elif settings:
        raise ConfigError(f"{', '.join(settings)} cannot go with a config; put it in that, or give keywords alone")
    options = _flags(
        model=model, engine=engine, n_prompts=n_prompts, dataset=dataset, output=output_dir, skip_preflight=skip_preflight
    )
    outcome = _run("experiment", config, [*options, *_listed(flags)], progress, binary)
    if outcome.status != 0:
        raise ExperimentError(outcome.error)
    content = json.loads(outcome.output)
    return _open(content, content["dir"], binary, ExperimentResult)


def run_study(
    config: Config,
    *,
    output_dir: AnyPath | None = None,
    resume: bool = False,
    resume_dir: AnyPath | None = None,
    skip_preflight: bool = False,
    no_lock: bool = False,
    progress: Progress = True,
    flags: Iterable[str] = (),
    binary: AnyPath | None = None,
) -> StudyResult:
    """Runs a study, from a file or a mapping of a file's keys, or again from its folder.

    progress prints to sys.stderr, is off, or is a function that is given each line. flags are any more of
    `wattmark run`, such as ["--cycles=5", "--no-gaps"].

    Ctrl-C stops the engine and stores the study before KeyboardInterrupt is raised, and resume=True goes on with it.
    It raises ConfigError if the study cannot start, and StudyError if no run is complete. If only some are,
    it issues an EnergyWarning.
    """
    options = _flags(
        output=output_dir, resume=resume and not resume_dir, resume_dir=resume_dir, skip_preflight=skip_preflight, no_lock=no_lock
    )
    outcome = _run("study", config, [*options, *_listed(flags)], progress, binary)
    if outcome.status != 0 and not outcome.output:
        raise StudyError(outcome.error)
    content = json.loads(outcome.output)
    study = _open(content, content["dir"], binary, StudyResult)
    if outcome.status != 0 and not study.result_files:
        first = next((f". The first error: {run['error']}" for run in study["runs"] if run.get("error")), "")
        raise StudyError(f"{outcome.error}{first}. See {study.dir}")
    if outcome.status != 0:
        warnings.warn(f"runs_failed: {outcome.error}", EnergyWarning, stacklevel=2)
    return study


def load(dir: AnyPath, *, binary: AnyPath | None = None) -> ExperimentResult | StudyResult:
    """Opens the folder of a run or a study, made by any command. One that is still going is given as it stands."""
    folder = Path(os.path.abspath(dir))
    outcome = _binary.run([_binary.find(binary), "report", "--json", "--", str(folder)])
    if outcome.status != 0:
        raise Error(outcome.error)
    content = json.loads(outcome.output)
    # The document says where it was written, which it may have left. And a folder that holds one result stands for it.
    for place in (folder, folder / Path(content["dir"]).name):
        if (place / "study.json").is_file():
            return _open(content, place, binary, StudyResult)
        if (place / "config.json").is_file():
            return _open(content, place, binary, ExperimentResult)
    raise Error(f"{folder} has no study.json or config.json; give the folder of the run or the study itself")


def _open(content: dict[str, Any], folder: AnyPath, binary: AnyPath | None, kind: type[Document]) -> Document:
    if content["format"] != kind.FORMAT:
        raise Error(f"wattmark gave a {content['format']} in place of a {kind.FORMAT}; for that, use its command line")
    return kind(content, Path(folder).absolute(), binary)


def _config_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    config: dict[str, Any] = {"serving_mode": "offline", **settings}
    for section, keys in _SECTIONS.items():
        given = {key: config.pop(key) for key in keys if key in config}
        if given:
            config[section] = {**config.get(section, {}), **given}
    return config


def _flags(**values: Any) -> Iterator[str]:
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif value is not None and value is not False:
            yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def _listed(flags: Iterable[str]) -> list[str]:
    if isinstance(flags, str):
        raise TypeError(f"flags is a list with an item for each word, such as {flags.split()}")
    return [str(flag) for flag in flags]


def _run(kind: str, config: Config, flags: list[str], progress: Progress, binary: AnyPath | None) -> _binary.Outcome:
    each_line: Callable[[str], object] | None = None
    if progress is True:
        each_line = _show
    elif callable(progress):
        each_line = progress
    elif progress:
        raise TypeError("progress is True, False, or a function that takes a line of text")
    is_file = isinstance(config, (str, os.PathLike))
    if not is_file:
        flags = ["--score-folder=.", *flags]  # the file made of a mapping has nothing beside it
    with _file_of(config, kind) as file:
        command = [_binary.find(binary), "run", f"--for-library={kind}", "--json", *flags, "--", file]
        outcome = _binary.run(command, each_line)
    if outcome.status == _BAD_INPUT:
        # The name of a file that is gone would not help.
        raise ConfigError(outcome.error if is_file else outcome.error.replace(file, "config"))
    return outcome


def _show(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _file_of(config: Config, kind: str) -> Iterator[str]:
    if isinstance(config, (str, os.PathLike)):
        yield os.fspath(config)
        return
    keys = dict(config) if isinstance(config, Mapping) else _plain(config)
    if not isinstance(keys, dict):
        raise TypeError(f"config is a file's path or a mapping of its keys, and not {type(config).__name__}")
    if keys.get("base"):
        keys["base"] = os.path.abspath(keys["base"])  # or it would be looked for beside the file
    if kind == "study":
        keys.setdefault("study_name", "study")
    # JSON is YAML. Only this user can read the folder, as a setting may be a secret.
    with tempfile.TemporaryDirectory(prefix="wattmark-") as folder:
        file = Path(folder, kind + ".yaml")
        file.write_text(json.dumps(keys, default=_plain, ensure_ascii=False, allow_nan=False, indent=1), encoding="utf-8")
        yield str(file)


def _plain(value: Any) -> Any:
    """Makes JSON of the other values that settings are written with, LLenergyMeasure's own models and NumPy's among them."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_unset=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be a setting; give text, numbers, lists and mappings")
