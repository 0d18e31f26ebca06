"""Finding the wattmark binary, and running one of its commands to its end."""

from __future__ import annotations

import contextlib
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import IO, Any, Union

from ._errors import Error

AnyPath = Union[str, "os.PathLike[str]"]

INSTALL = "install it with this platform's wheel, or with `go install ./cmd/wattmark` in a clone of this package's release"
_ERROR_MARK = "wattmark: "


def find(binary: AnyPath | None) -> str:
    if binary is not None:
        name, source = os.fspath(binary), "binary="
    else:
        name, source = os.environ.get("WATTMARK_BINARY", ""), "WATTMARK_BINARY"
        if not name:
            name, source = _from_wheel() or "wattmark", ""
    if path := shutil.which(name):
        return path
    if source:
        raise Error(f"{source} names {name!r}, which is not a program that can be run; give the path of the wattmark binary")
    raise Error(f"the wattmark binary is not on PATH; {INSTALL}, or give its path in WATTMARK_BINARY or binary=")


def _from_wheel() -> str | None:
    """The binary that was installed with this package. A notebook's environment is often not on PATH."""
    site = Path(__file__).parent.parent
    for distribution in metadata.distributions(name="wattmark", path=[str(site)]):
        record = distribution.read_text("RECORD") or ""
        for line in record.splitlines():
            path = Path(line.rsplit(",", 2)[0])
            if path.name not in ("wattmark", "wattmark.exe"):
                continue
            # After `pip install --target`, the record still has the path that a whole environment would.
            for candidate in (site / path.parent.name / path.name, site / path):
                if candidate.is_file():
                    return os.path.normpath(candidate)
    return None


def start(command: Sequence[str], **streams: Any) -> subprocess.Popen[bytes]:
    """Starts the binary apart from the terminal, whose Ctrl-C is for this program to act on."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    try:
        # Unbuffered, as a buffer's lock or content would be copied into a fork.
        return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True, creationflags=flags, **streams)
    except OSError as error:
        raise Error(f"{command[0]} cannot be started ({error.strerror}); {INSTALL}") from error


@dataclass(frozen=True)
class Outcome:
    """How a command ended: its exit status, its stdout, and the error that it gave."""

    status: int
    output: bytes
    error: str


def run(command: Sequence[str], each_line: Callable[[str], object] | None = None) -> Outcome:
    """Runs a command, and gives each_line what it says on stderr, up to its error.

    After Ctrl-C, or any other exception, the command is asked to stop and is waited for. A second Ctrl-C
    ends the wait, and leaves it to stop by itself.
    """
    with tempfile.TemporaryFile() as output:
        process = start(command, stdout=output, stderr=subprocess.PIPE)
        assert process.stdin and process.stderr
        said = _Said(process.stderr)
        try:
            said.relay(each_line)
        except BaseException as cause:
            # A fork of this program may hold the pipe open, so closing it is not enough.
            with contextlib.suppress(OSError):
                process.stdin.write(b"\n")
            said.relay(each_line if isinstance(cause, KeyboardInterrupt) else None)
            process.wait()
            raise
        else:
            status = process.wait()
        finally:
            process.stdin.close()
        output.seek(0)
        return Outcome(status, output.read(), "\n".join(said.error) or f"wattmark ended with status {status}")


class _Said:
    """A command's stderr. A thread reads it, so that neither a slow caller nor an interrupt holds up a measurement."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.error: list[str] = []
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(stream,), name="wattmark", daemon=True)
        self._reader.start()

    def _read(self, stream: IO[bytes]) -> None:
        with stream, open(stream.fileno(), encoding="utf-8", errors="replace", closefd=False) as text:
            for line in text:
                if self.error or line.startswith(_ERROR_MARK):
                    self.error.append(line.removeprefix(_ERROR_MARK).rstrip())
                else:
                    self._lines.put(line.rstrip())

    def relay(self, each_line: Callable[[str], object] | None) -> None:
        while self._reader.is_alive() or not self._lines.empty():
            try:
                line = self._lines.get(timeout=0.02)  # on Windows, only a wait that ends can be interrupted
            except queue.Empty:
                continue
            if each_line:
                each_line(line)
