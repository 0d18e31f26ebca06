"""The wattmark process, and calls to it. internal/bridge describes the protocol."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import subprocess
import threading
import weakref
from collections.abc import Iterator
from typing import IO, Any

from ._binary import INSTALL, start
from ._errors import Error, NoProfileError, SetupError

PROTOCOL = 1

# Seconds to start, and to finish the windows that were stopped. Only a process that is stuck takes so long.
_PATIENCE = 30
_GREETING = 0
_ERRORS = {"no_profile": NoProfileError, "setup": SetupError}

Message = dict[str, Any]


class _Inbox:
    """What has come for one call. The last word is kept out of the queue, where an interrupt could lose it."""

    def __init__(self) -> None:
        self.last: Message | None = None
        self.news: queue.SimpleQueue[None] = queue.SimpleQueue()

    def end(self, message: Message) -> None:
        self.last = message
        self.news.put(None)


class _Process:
    """The pipes. A thread reads the answers, so that an interrupt in a caller cannot lose half a line."""

    def __init__(self, path: str) -> None:
        self._owner = os.getpid()
        self._lock = threading.RLock()  # a signal's handler may make a call in the middle of another
        self._ended = ""
        self.greeting = _Inbox()
        self._inboxes = {_GREETING: self.greeting}
        self._popen = start([path, "bridge"], stdout=subprocess.PIPE)
        assert self._popen.stdin and self._popen.stdout
        self._input = self._popen.stdin
        self._reader = threading.Thread(target=self._read, args=(self._popen.stdout,), name="wattmark", daemon=True)
        self._reader.start()

    def _read(self, output: IO[bytes]) -> None:
        why = ""
        try:
            for message in _messages(output):
                if message.get("turn"):
                    self._inboxes[message["id"]].news.put(None)
                else:
                    self._inboxes.pop(message.get("id", _GREETING)).end(message)
        except (ValueError, AttributeError, KeyError):
            why = "wrote something that is not an answer"
            self._popen.kill()
        finally:
            output.close()
            status = self._popen.wait()
            why = why or (f"was ended by signal {-status}" if status < 0 else f"exited with status {status}")
            self._ended = self._ended or f"the wattmark process {why}, and its readings are lost; make a new Energy"
            for inbox in self._inboxes.copy().values():
                inbox.end({"error": {"message": self._ended}})

    def check_owner(self) -> None:
        if os.getpid() != self._owner:
            raise Error("this Energy belongs to the process that this one was forked from; make a new Energy here")

    def send(self, message: Message, inbox: _Inbox | None = None) -> None:
        self.check_owner()
        line = json.dumps(message, ensure_ascii=False, allow_nan=False).encode() + b"\n"
        with self._lock:
            if inbox:  # before the check, so that the reader cannot end between the two and miss it
                self._inboxes[message["id"]] = inbox
            if self._ended:
                raise Error(self._ended)
            with contextlib.suppress(OSError):  # it has ended, and the reader is about to tell every call how
                while line:
                    line = line[self._input.write(line) :]

    def kill(self) -> None:
        self._popen.kill()

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        with self._lock:
            with contextlib.suppress(Error):
                self.send({"op": "quit"})  # closing the pipe is not enough while a fork holds it too
            self._ended = "this Energy is closed; make a new one"
            self._input.close()
        if threading.current_thread() is not self._reader:  # garbage is collected on any thread
            self._reader.join(_PATIENCE)
            self.kill()


def _messages(output: IO[bytes]) -> Iterator[Message]:
    rest = b""
    while data := output.read(65536):
        *lines, rest = (rest + data).split(b"\n")
        yield from map(json.loads, lines)


class Child:
    """A wattmark process. It ends on close, when nothing refers to this any more, or with this process."""

    def __init__(self, path: str) -> None:
        self.process = _Process(path)
        self.ids = itertools.count(_GREETING + 1)
        weakref.finalize(self, self.process.close)
        try:
            self._greet(path)
        except BaseException:
            self.process.kill()
            self.process.close()
            raise

    def _greet(self, path: str) -> None:
        with contextlib.suppress(queue.Empty):
            self.process.greeting.news.get(timeout=_PATIENCE)
        greeting = self.process.greeting.last
        if not greeting or "protocol" not in greeting:
            raise Error(f"{path} did not answer as wattmark does, so it is another program or too old; {INSTALL}")
        if greeting["protocol"] != PROTOCOL:
            raise Error(
                f"{path} (version {greeting.get('version')}) speaks protocol {greeting['protocol']}, and this package "
                f"speaks {PROTOCOL}; install the package and the binary of one release"
            )

    def ask(self, op: str, **args: Any) -> Message:
        with contextlib.closing(Call(self)) as call:
            call.start(op, args)
            return call.result()


class Call:
    """One exchange, for one thread at a time."""

    def __init__(self, child: Child) -> None:
        self._child = child  # which must outlive its calls
        self._id = next(child.ids)
        self._inbox = _Inbox()

    def start(self, op: str, args: Message | None = None) -> None:
        self._child.process.send({"id": self._id, "op": op, "args": args}, self._inbox)

    def turn(self) -> bool:
        """Waits until the work is to be done, or else the call has its result. It raises the call's error."""
        if self._inbox.last is None:
            self._inbox.news.get()
        if self._inbox.last is None:
            return True
        if error := self._inbox.last.get("error"):
            raise _ERRORS.get(error.get("kind"), Error)(error["message"])
        return False

    def done(self, args: Message | None = None) -> None:
        self._child.process.send({"id": self._id, "op": "done", "args": args})

    def result(self) -> Message:
        self.turn()
        assert self._inbox.last is not None
        result: Message = self._inbox.last["result"]
        return result

    def close(self) -> None:
        """Abandons the call, unless it has ended. It raises nothing that could hide the reason."""
        if self._inbox.last is None:
            with contextlib.suppress(Error):
                self._child.process.send({"id": self._id, "op": "cancel"})
