"""A stand-in for llama-server that goes wrong on request: engine.py STATE FLAGS...

It starts helpers that leave its session, as real engines' workers do, and lists them
with itself in STATE/pids. A --fault strikes at the start, or at the third request;
"slow" gives every reply a length in which a sensor can find some energy.
"""

import argparse
import itertools
import json
import os
import signal
import socketserver
import subprocess
import sys
import time
from pathlib import Path

# Nothing outlives a test run for long, even if wattmark fails to end it.
LIFE_S = 150

parser = argparse.ArgumentParser()
parser.add_argument("state", type=Path)
for flag in ("--model", "--alias", "--host", "--port", "--seed", "--fault"):
    parser.add_argument(flag)
parser.add_argument("--metrics", action="store_true")
args = parser.parse_args()
served = itertools.count(1)


def say(line: str) -> None:
    print(line, flush=True)


def start_helpers() -> None:
    sleep = ["/bin/sleep", str(LIFE_S)]
    # One can be known only by its environment, and one only by where it prints.
    quiet = subprocess.Popen(sleep, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    bare = subprocess.Popen(sleep, start_new_session=True, env={})
    with (args.state / "pids").open("a") as pids:
        pids.write(f"{os.getpid()} {quiet.pid} {bare.pid}\n")


class Server(socketserver.TCPServer):
    allow_reuse_address = True


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        head = b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode().lower()
        self.rfile.read(int((head + "content-length: 0").split("content-length:")[1].split()[0]))
        if head.startswith("get /health"):
            self.answer(503 if args.fault == "never-ready" else 200, "{}")
        elif head.startswith("post /v1/completions"):
            self.complete()
        else:
            self.answer(404, "{}")

    def answer(self, status: int, body: str, kind: str = "application/json") -> None:
        head = f"HTTP/1.1 {status} -\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        self.wfile.write((head + body).encode())

    def complete(self) -> None:
        if next(served) == 3:
            (args.state / "busy").touch()
            self.strike()
        if args.fault == "slow":
            time.sleep(0.05)
        choice = {"index": 0, "text": "word", "finish_reason": "length"}
        event = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 4, "completion_tokens": 1}})
        self.answer(200, f"data: {event}\n\ndata: [DONE]\n\n", "text/event-stream")

    def strike(self) -> None:
        if args.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if args.fault == "out-of-memory":
            # As in a container, its port closes well before its end is known.
            self.server.server_close()
            self.connection.shutdown(2)
            time.sleep(1)
            say("ggml_backend_cuda_buffer_type_alloc_buffer: cudaMalloc failed: out of memory")
            os._exit(1)
        if args.fault == "deaf":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if args.fault in ("hang", "deaf"):
            time.sleep(LIFE_S)


signal.alarm(LIFE_S)
start_helpers()
say(f"loading {args.model} with the token {os.environ.get('HF_TOKEN')}")
if args.fault == "bad-model":
    sys.exit("llama_model_load: error loading model: invalid magic")
Server((args.host, int(args.port)), Handler).serve_forever()
