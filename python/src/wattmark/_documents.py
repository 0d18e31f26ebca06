"""Results and studies, as the binary's JSON documents and tables give them."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _binary
from ._errors import Error
from ._results import Figure


class Section(Mapping[str, Any]):
    """A part of a document. Its keys are attributes too, and a figure is then a Figure, or None if it is not known.

    By subscript it is plain JSON, where a figure that is not known has its "reason".
    """

    def __init__(self, content: dict[str, Any], basis: str = "") -> None:
        self._content = content
        self._basis = content.get("basis") or basis

    def __getitem__(self, key: str) -> Any:
        return self._content[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._content)

    def __len__(self) -> int:
        return len(self._content)

    def __getattr__(self, key: str) -> Any:
        content = vars(self).get("_content", {})  # there is none yet while it is unpickled
        if key not in content:
            raise AttributeError(f"there is no {key!r}; the keys are {', '.join(content)}")
        return _view(content[key], content.get(key + "_basis") or self._basis)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._content]

    def __repr__(self) -> str:
        return f"Section({self._content!r})"

    def to_dict(self) -> dict[str, Any]:
        """A copy, as plain JSON."""
        return copy.deepcopy(self._content)


def _view(value: Any, basis: str) -> Any:
    if isinstance(value, list):
        return [_view(item, basis) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() >= {"value", "reason"} and value["value"] is None:
        return None
    if value.keys() >= {"value", "low", "high"}:
        return Figure(value["value"], value["low"], value["high"], basis)
    return Section(value, basis)


class _Folder(Section):
    """A document, and the tables of the folder that holds it."""

    def __init__(self, content: dict[str, Any], folder: Path, binary: _binary.AnyPath | None) -> None:
        super().__init__({**content, "dir": str(folder)})  # it may have been moved
        self._binary = binary

    def table(self, name: str) -> list[dict[str, Any]]:
        """The rows of a table of `wattmark export`.

        A run has "requests", "power" and "telemetry". A study has "experiments", "runs" and "requests".
        """
        outcome = _binary.run([_binary.find(self._binary), "export", "--format=jsonl", "--", self["dir"], name])
        if outcome.status != 0:
            raise Error(outcome.error)
        return [json.loads(line) for line in outcome.output.splitlines()]

    def _frame(self, name: str) -> Any:
        try:
            import pandas  # type: ignore[import-not-found,import-untyped,unused-ignore]
        except ImportError as error:
            raise ImportError("to_pandas needs pandas; install it, or take the rows from table()") from error
        return pandas.DataFrame(self.table(name))


def _scaled(figure: Figure | None, factor: float) -> Figure | None:
    return None if figure is None else Figure(figure * factor, figure.low * factor, figure.high * factor, figure.basis)


def _alias(path: str, factor: float | None = None) -> Any:
    """LLenergyMeasure's name for a value of a result."""

    def read(result: Section) -> Any:
        section, key = path.split(".")
        value = getattr(getattr(result, section), key, None)
        return value if factor is None else _scaled(value, factor)

    return property(read, doc=path if factor is None else f"{factor:g} times {path}")


class ExperimentResult(_Folder):
    """One run: the keys of its result.json, as in result.energy.j_per_output_token.low.

    The main ones have LLenergyMeasure's names too. What is not known is None, and never 0.
    A run of a study also has cell, its experiment there, and cycle.
    """

    FORMAT = "wattmark.result/1"

    total_energy_j = _alias("energy.total_j")
    energy_adjusted_j = _alias("energy.above_idle_j")
    avg_energy_per_token_j = _alias("energy.j_per_output_token")
    energy_per_token_mj_total = _alias("energy.j_per_output_token", 1000)
    energy_per_token_mj_adjusted = _alias("energy.above_idle_j_per_output_token", 1000)
    input_tokens = _alias("requests.input_tokens")
    output_tokens = _alias("requests.output_tokens")
    total_inference_time_sec = _alias("window.seconds")
    duration_sec = _alias("window.seconds")
    total_flops = _alias("compute.flops")
    engine = _alias("setup.engine")
    model_name = _alias("setup.model")
    serving_mode = _alias("setup.serving_mode")

    @property
    def experiment_id(self) -> str:
        """The run's folder."""
        return str(self["dir"])

    @property
    def total_tokens(self) -> int | None:
        """Input and output."""
        counts = (self.input_tokens, self.output_tokens)
        return None if None in counts else int(sum(counts))

    @property
    def avg_tokens_per_second(self) -> float | None:
        """As in LLenergyMeasure, of input and output for an offline run, and otherwise of output alone."""
        tokens = self.total_tokens if self.serving_mode == "offline" else self.output_tokens
        return None if tokens is None or not self.duration_sec else float(tokens / self.duration_sec)

    @property
    def tokens_per_joule(self) -> float | None:
        """Of input and output."""
        joules = self.energy.j_per_token
        return float(1 / joules) if joules else None

    @property
    def energy_per_device_j(self) -> list[Figure | None]:
        """The total_j of each of energy.devices."""
        return [device.total_j for device in self.energy.devices or ()]

    @property
    def start_time(self) -> datetime | None:
        """When the window began, to the microsecond."""
        start = self.window.start
        if start is None:
            return None
        whole, _, fraction = start.removesuffix("Z").partition(".")
        return datetime.fromisoformat(f"{whole}.{fraction:0<6.6}").replace(tzinfo=timezone.utc)

    @property
    def end_time(self) -> datetime | None:
        """When the window ended."""
        start = self.start_time
        return None if start is None else start + timedelta(seconds=self.duration_sec)

    @property
    def measurement_warnings(self) -> list[str]:
        """The messages of warnings."""
        return [warning["message"] for warning in self["warnings"]]

    def to_pandas(self, table: str = "requests") -> Any:
        """A table as a pandas DataFrame."""
        return self._frame(table)

    def __repr__(self) -> str:
        return f"<ExperimentResult {self.status}, {self.avg_energy_per_token_j!r} J per output token, in {self.dir}>"


@dataclass(frozen=True)
class StudySummary:
    """The counts of a study's runs and experiments, the energy of its complete runs, and its warnings' messages."""

    total_experiments: int
    completed: int
    failed: int
    unique_configurations: int
    total_energy_j: float | None
    warnings: list[str]


class StudyResult(_Folder):
    """A study: the keys of its study.json, and LLenergyMeasure's names for the main ones."""

    FORMAT = "wattmark.study/1"

    @cached_property
    def experiments(self) -> list[ExperimentResult]:
        """Each complete run, in the order in which they ran. As in LLenergyMeasure, every cycle of a cell is one."""
        cells = {cell["id"]: cell for cell in self["experiments"]}
        results = []
        for run in self._complete():
            folder = Path(self["dir"], run["dir"])
            try:
                content = json.loads((folder / "result.json").read_bytes())
            except (OSError, ValueError) as error:
                raise Error(
                    f"the result in {folder} cannot be read ({error}); put the study's runs back in its folder"
                ) from error
            results.append(
                ExperimentResult({**content, "cell": cells[run["experiment"]], "cycle": run["cycle"]}, folder, self._binary)
            )
        return results

    @property
    def cells(self) -> list[Section]:
        """What study.json calls experiments: each with its name, what it varies, and the summary of its runs."""
        return [Section(cell) for cell in self["experiments"]]

    @property
    def study_name(self) -> str | None:
        """As the settings give it."""
        return self.get("design", {}).get("name") or None

    @property
    def result_files(self) -> list[str]:
        """The result.json of each of experiments."""
        return [str(Path(self["dir"], run["dir"], "result.json")) for run in self._complete()]

    @property
    def skipped_experiments(self) -> list[dict[str, Any]]:
        """The cells that could not run, with their reasons."""
        return list(self.get("skipped", ()))

    @property
    def summary(self) -> StudySummary:
        """Counts and totals."""
        joules = [result.total_energy_j for result in self.experiments]
        return StudySummary(
            total_experiments=len(self["runs"]),
            completed=len(joules),
            failed=sum(run["status"] == "failed" for run in self["runs"]),
            unique_configurations=len(self["experiments"]),
            total_energy_j=sum(joules) if joules and None not in joules else None,
            warnings=[warning["message"] for warning in self["warnings"]],
        )

    def to_pandas(self, table: str = "experiments") -> Any:
        """A table as a pandas DataFrame."""
        return self._frame(table)

    def _complete(self) -> list[dict[str, Any]]:
        return [run for run in self["runs"] if run["status"] == "complete"]

    def __repr__(self) -> str:
        return f"<StudyResult {self.status}, {len(self._complete())} of {len(self['runs'])} runs complete, in {self.dir}>"
