"""Read one NVIDIA card through its driver, apart from wattmark, and keep every reading.

The file has a JSON object on each line. The first gives the format, the card's model and its
driver. Each other has the `phase`, the seconds `at` which a call began and that it `took`, the
`call` and its `value`. The calls are `counter` (J), `instant` and `plain` (W), and `load`: the
seconds of work that were then asked for, or 0 once it was done. Nothing in it names the machine.
"""

from __future__ import annotations

import ctypes
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TextIO

FORMAT = "wattmark.card-readings/1"
# These are nvml.h's.
FIELD_AVERAGE, FIELD_INSTANT = 185, 186
SCOPE_GPU, SCOPE_MODULE = 0, 1


class FieldValue(ctypes.Structure):
    """nvmlFieldValue_t, for a field that is an unsigned int."""

    _fields_ = (
        ("field", ctypes.c_uint32),
        ("scope", ctypes.c_uint32),
        ("timestamp", ctypes.c_int64),
        ("latency", ctypes.c_int64),
        ("type", ctypes.c_int32),
        ("status", ctypes.c_int32),
        ("value", ctypes.c_uint32),
        ("padding", ctypes.c_uint32),
    )


@dataclass
class Reading:
    phase: str
    at: float
    took: float
    call: str
    value: float


class Card:
    """A card, and the file that its readings go to."""

    def __init__(self, uuid: str, file: TextIO) -> None:
        self.file = file
        self.began = time.monotonic()
        self.phase = "start"
        self.handle = ctypes.c_void_p()
        try:
            self.nvml = ctypes.CDLL("libnvidia-ml.so.1")
        except OSError as error:
            sys.exit(f"NVML cannot be loaded ({error}); put libnvidia-ml.so.1 on the library path")
        if self.nvml.nvmlInit_v2() != 0 or self.nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(self.handle)) != 0:
            sys.exit(f"NVML does not find {uuid}; check that nvidia-smi works")
        name, driver = ctypes.create_string_buffer(96), ctypes.create_string_buffer(96)
        self.nvml.nvmlDeviceGetName(self.handle, name, len(name))
        self.nvml.nvmlSystemGetDriverVersion(driver, len(driver))
        self.name, self.driver = name.value.decode(), driver.value.decode()
        self.is_module = "GH200" in self.name  # its counter covers the CPU too
        header = {"format": FORMAT, "card": self.name, "driver": self.driver, "scope": "module" if self.is_module else "gpu"}
        print(json.dumps(header), file=file)

    def now(self) -> float:
        return time.monotonic() - self.began

    def keep(self, call: str, value: float, at: float) -> Reading:
        reading = Reading(self.phase, round(at, 6), round(self.now() - at, 6), call, value)
        print(json.dumps(asdict(reading)), file=self.file)
        return reading

    def read(self, call: str) -> Reading | None:
        """Return None if the card does not answer that call."""
        at = self.now()
        thousandths = {"counter": self.counter, "instant": self.instant, "plain": self.plain}[call]()
        return None if thousandths is None else self.keep(call, thousandths / 1000, at)

    def poll(self, calls: Sequence[str], every: float, seconds: float) -> list[Reading]:
        """Make the calls at that interval. With none, nothing touches the card for that long."""
        readings = []
        began = self.now()
        for turn in range(1, round(seconds / every) + 1):
            readings += [reading for reading in map(self.read, calls) if reading]
            if self.now() > began + seconds:
                break
            time.sleep(max(0, began + turn * every - self.now()))
        return readings

    def counter(self) -> int | None:
        millijoules = ctypes.c_uint64()
        status = self.nvml.nvmlDeviceGetTotalEnergyConsumption(self.handle, ctypes.byref(millijoules))
        return millijoules.value if status == 0 else None

    def instant(self) -> int | None:
        return self.field(FIELD_INSTANT)

    def plain(self) -> int | None:
        if self.is_module:
            return self.field(FIELD_AVERAGE)
        milliwatts = ctypes.c_uint32()
        status = self.nvml.nvmlDeviceGetPowerUsage(self.handle, ctypes.byref(milliwatts))
        return milliwatts.value if status == 0 else None

    def field(self, number: int) -> int | None:
        field = FieldValue(field=number, scope=SCOPE_MODULE if self.is_module else SCOPE_GPU)
        status = self.nvml.nvmlDeviceGetFieldValues(self.handle, 1, ctypes.byref(field))
        return int(field.value) if status == 0 and field.status == 0 else None
