"""wattmark's worker: main.py SPEC.json loads an engine, and then serves it over HTTP."""

from __future__ import annotations

import importlib
import json
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from pathlib import Path

from wattmark_backend import Backend, Spec
from wattmark_http import Server
from wattmark_jobs import Jobs

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# The server polls only to notice a shutdown, which we never ask of it.
IDLE_POLL_S = 3600


class Terminated(SystemExit):
    """We were asked to stop, unlike when an engine gives up by calling sys.exit."""


def terminate(*_: object) -> None:
    # A second signal must not interrupt the closing of the back end.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise Terminated


def obey_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, terminate)


def serve(spec: Spec) -> None:
    obey_signals()
    backend: Backend = importlib.import_module(f"wattmark_{spec.engine}").load(spec)
    try:
        obey_signals()  # an engine may have put in handlers of its own
        jobs = Jobs(spec, backend)
        threading.Thread(target=Server(spec, jobs).serve_forever, args=(IDLE_POLL_S,), daemon=True).start()
        jobs.run()
    finally:
        backend.close()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: main.py SPEC.json")
    status = 1
    try:
        serve(Spec(**json.loads(Path(sys.argv[1]).read_bytes())))
    except Terminated:
        status = 0
    except BaseException:
        traceback.print_exc()
    try:
        # What a half-loaded engine leaves running would keep hold of the GPU.
        for child in multiprocessing.active_children():
            child.kill()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)  # an ordinary exit waits for the engine's threads


if __name__ == "__main__":
    main()
