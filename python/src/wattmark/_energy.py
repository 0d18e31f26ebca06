"""gpuest's calls, turned into the binary's."""

from __future__ import annotations

import contextlib
import math
import operator
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, SupportsFloat, SupportsIndex, Union

from ._binary import find
from ._child import Call, Child, Message
from ._errors import EnergyWarning, Error
from ._measurement import Measurement
from ._results import Estimate, Figure, Recording, estimate_of, figure_of, warnings_of

Size = Union[SupportsFloat, tuple[SupportsIndex, SupportsIndex]]

_CONFIDENCE = 0.95
# gpuest's attributes that Energy lacks, each with what takes its place.
_LEFT_OUT = {
    "raw_record": "use record",
    "reset": "use record(..., reset=True), or the command wattmark profiles remove",
    "profiles": "the command wattmark profiles lists them",
}


class Vendor:
    """The devices that an Energy counts."""

    def __init__(self, child: Child) -> None:
        self._child = child

    def get_gpu_accumulation(self) -> Figure:
        """The joules drawn since the devices were first read, idle included. It never falls.

        For a short task, Energy.measure is much closer than the difference of two of these.
        """
        answer = self._child.ask("total")
        _warn(answer)
        return figure_of(answer, "total_j")

    def who(self) -> str:
        """Their names, such as "2 × NVIDIA H100"."""
        return str(self._child.ask("hardware")["hardware"])


class Energy:
    """A meter and a file of profiles, served by a wattmark process of its own. Threads may share one.

    By default it counts the GPUs that CUDA_VISIBLE_DEVICES shows, or the CPU where there is none.
    sensors, gpus, metrics_urls and cpu_watts are the command's --sensor, --gpus,
    --server-metrics-urls and --cpu-watts, and errors name them so. The devices are first read
    when a call needs them. binary is wattmark's path, if WATTMARK_BINARY or PATH is not to give it.
    """

    def __init__(
        self,
        profile_path: str | os.PathLike[str] = "wattmark-profiles.toml",
        vendor: None = None,
        *,
        sensors: str | Iterable[str] = (),
        gpus: int | str | Iterable[int | str] = (),
        metrics_urls: str | Iterable[str] = (),
        cpu_watts: float | None = None,
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        if vendor is not None:
            raise TypeError('gpuest\'s vendor is not supported; choose the devices with sensors=, such as "nvml" or "amd"')
        self.profile_path = Path(profile_path)
        self._recording = threading.Lock()
        self._child = Child(find(binary))
        try:
            self._child.ask(
                "configure",
                profile_path=os.fspath(profile_path),
                sensors=_names(sensors),
                gpus=_names(gpus),
                metrics_urls=_names(metrics_urls),
                cpu_watts=None if cpu_watts is None else _number(cpu_watts, "cpu_watts"),
            )
        except BaseException:
            self.close()
            raise

    if not TYPE_CHECKING:  # or a type checker would allow any name

        def __getattr__(self, name: str) -> NoReturn:
            if name in _LEFT_OUT:
                raise AttributeError(f"gpuest's {name} is not supported; {_LEFT_OUT[name]}")
            raise AttributeError(f"'Energy' object has no attribute {name!r}")

    @property
    def vendor(self) -> Vendor:
        """The devices, for get_gpu_accumulation() and who()."""
        return Vendor(self._child)

    def record_idle(
        self, intervals: float = 5.0, batches: int = 10, repetitions_per_batch: int = 10, reset: bool = False
    ) -> Figure:
        """Measures idle power in watts, and keeps it in the file. Keep the devices quiet, with any model loaded.

        It looks for intervals seconds at a time, and takes the mean of each batch's least. The
        figure always replaces the earlier one of the same devices, whatever reset says.
        """
        with self._alone():
            answer = self._child.ask(
                "idle", intervals=_number(intervals, "intervals"), **_batches(batches, repetitions_per_batch)
            )
        _warn(answer)
        return figure_of(answer, "idle_w")

    def record(
        self, name: str, function: Callable[[], Size], batches: int = 10, repetitions_per_batch: int = 10, reset: bool = False
    ) -> Recording:
        """Calls function batches × repetitions_per_batch times, and adds each run's energy above idle to a profile.

        function returns the size of its work: a number, or (input_tokens, output_tokens). 0 skips
        that run. It is called on this thread, and must not return before the device is done.
        Whatever it raises reaches the caller, and nothing is then recorded. reset replaces the
        profile's earlier runs, once there are new ones.
        """
        if not callable(function):
            raise TypeError(f"function is of type {type(function).__name__}; give the function itself, and not its result")
        with self._alone(), contextlib.closing(Call(self._child)) as call:
            call.start("record", {"name": name, "reset": bool(reset), **_batches(batches, repetitions_per_batch)})
            while call.turn():
                call.done(_size(function(), "what the function returned"))
            answer = call.result()
        _warn(answer)
        return Recording(answer["added"], answer["skipped"], answer["profile"]["rows"], warnings_of(answer))

    def estimate(self, name: str, magnitude: Size, confidence: float = _CONFIDENCE, vendor: str | None = None) -> Estimate:
        """Predicts the energy above idle of one task, whose size is a number or (input_tokens, output_tokens).

        It needs no GPU, but raises SetupError where the devices are not the profile's. vendor, the
        name of the profile's hardware, stands in for them. confidence can only be 0.95.
        """
        if confidence != _CONFIDENCE:
            raise ValueError(f"wattmark's intervals are all for a confidence of {_CONFIDENCE}; drop confidence={confidence!r}")
        answer = self._child.ask("estimate", name=name, size=_size(magnitude, "magnitude"), vendor=vendor)
        _warn(answer)
        return estimate_of(answer)

    def measure(self) -> Measurement:
        """Measures a with block. Blocks may nest and overlap, and each has all that the devices drew in its time."""
        return Measurement(self._child)

    def close(self) -> None:
        """Ends the wattmark process. Blocks that have ended keep their results. To close twice does no harm."""
        self._child.process.close()

    def __enter__(self) -> Energy:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        self._child.process.check_owner()
        # To wait for a turn would hang a function that records.
        if not self._recording.acquire(blocking=False):
            raise Error("this Energy is already recording, and that needs the devices to itself; record one thing at a time")
        try:
            yield
        finally:
            self._recording.release()


def _warn(answer: Message) -> None:
    """Code that was written for gpuest looks at no list of warnings."""
    for code, message in warnings_of(answer).items():
        warnings.warn(f"{code}: {message}", EnergyWarning, stacklevel=3)


def _names(given: int | str | Iterable[int | str]) -> list[str]:
    return [str(name) for name in ([given] if isinstance(given, (int, str)) else given)]


def _batches(batches: int, repetitions: int) -> Message:
    return {"batches": operator.index(batches), "repetitions_per_batch": operator.index(repetitions)}


def _number(given: SupportsFloat, what: str) -> float:
    if not isinstance(given, SupportsFloat):
        raise TypeError(f"{what} is of type {type(given).__name__}; it must be a number")
    if not math.isfinite(number := float(given)):
        raise ValueError(f"{what} is {number}; it must be a finite number")
    return number


def _size(given: Size, what: str) -> Message:
    if not isinstance(given, tuple):
        return {"magnitude": _number(given, what)}
    if len(given) != 2 or not all(isinstance(count, SupportsIndex) for count in given):
        raise TypeError(f"{what} is a tuple, but not two whole numbers (input_tokens, output_tokens)")
    return {"input_tokens": operator.index(given[0]), "output_tokens": operator.index(given[1])}
