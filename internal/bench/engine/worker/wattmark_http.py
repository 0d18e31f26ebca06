"""The worker's routes. They read and write JSON, and leave the engine to Jobs."""

from __future__ import annotations

import json
import socket
import socketserver
import time
import traceback
import uuid
from http.server import BaseHTTPRequestHandler
from typing import Any

from wattmark_backend import Spec
from wattmark_jobs import BadRequest, Completion, Failed, Finished, Jobs, Token


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    # With the default of 5, a burst of clients would wait a second for TCP to try again.
    request_queue_size = 4096

    def __init__(self, spec: Spec, jobs: Jobs) -> None:
        self.spec, self.jobs = spec, jobs
        self.address_family = socket.AF_INET6 if ":" in spec.host else socket.AF_INET
        super().__init__((spec.host, spec.port), Handler)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing: a malformed request's line may be part of a prompt."""

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_GET(self) -> None:
        if self.path == "/health":
            self._answer(200, self.server.jobs.health)
        elif self.path == "/v1/models":
            self._answer(200, {"object": "list", "data": [{"id": self.server.spec.model, "object": "model"}]})
        else:
            self._answer(404, _error("there is no such route"))

    def do_POST(self) -> None:
        received_at = time.monotonic()
        jobs = self.server.jobs
        try:
            body = self._body()
            if self.path == "/tokenize":
                self._answer(200, jobs.tokenize(_field(body, "content", str), _field(body, "add_special_tokens", bool, False)))
            elif self.path == "/detokenize":
                self._answer(200, jobs.detokenize(_list(body, "tokens", int)))
            elif self.path == "/generate":
                if not (prompts := _list(body, "prompts", str)):
                    raise BadRequest("prompts is empty")
                self._answer(200, jobs.generate(prompts, received_at))
            elif self.path == "/v1/completions" and jobs.completes:
                self._complete(body)
            else:
                self._answer(404, _error("there is no such route"))
        except ConnectionError:
            raise
        except BadRequest as error:
            self._answer(400, _error(str(error)))
        except Failed as error:
            self._answer(500, _error(str(error)))
        except Exception as error:
            traceback.print_exc()
            self._answer(500, _error(f"{type(error).__name__}: {error}"))

    def _body(self) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            self.close_connection = True  # there is no telling where the next request starts
            raise BadRequest("the request needs a Content-Length")
        try:
            body = json.loads(self.rfile.read(int(length)))
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise BadRequest("the body is not a JSON object")
        return body

    def _answer(self, status: int, document: Any) -> None:
        body = json.dumps(document).encode()
        self._start(status, {"Content-Type": "application/json", "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _start(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _event(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def _hung_up(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except OSError:
            return True

    def _complete(self, body: dict[str, Any]) -> None:
        job = Completion(
            prompt=_field(body, "prompt", str),
            max_tokens=_field(body, "max_tokens", int, self.server.spec.max_output_tokens),
            ignore_eos=_field(body, "ignore_eos", bool, False),
            stream=_field(body, "stream", bool, False),
            abandoned=self._hung_up,
        )
        if body.get("max_tokens") is not None and job.max_tokens < 1:
            raise BadRequest("max_tokens must be at least 1")
        self.server.jobs.submit(job)
        head = {
            "id": f"cmpl-{uuid.uuid4().hex}",
            "object": "text_completion",
            "created": int(time.time()),
            "model": self.server.spec.model,
        }

        # The status waits for the first event, so that a refusal has its own.
        event = job.events.get()
        if isinstance(event, Exception):
            raise event
        if isinstance(event, Finished) and not job.stream:
            self._answer(200, {**head, "choices": _choices(event), "usage": _usage(event)})
            return
        self._start(200, {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "Transfer-Encoding": "chunked"})
        while isinstance(event, Token):
            self._event(json.dumps({**head, "choices": [{"index": event.index, "text": event.text, "finish_reason": None}]}))
            event = job.events.get()
        if isinstance(event, Finished):
            self._event(json.dumps({**head, "choices": _choices(event)}))
            self._event(json.dumps({**head, "choices": [], "usage": _usage(event)}))
        else:
            self._event(json.dumps(_error(str(event))))
        self._event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")


def _choices(done: Finished) -> list[dict[str, Any]]:
    return [{"index": i, "text": text, "finish_reason": reason} for i, (text, reason) in enumerate(done.choices)]


def _usage(done: Finished) -> dict[str, int]:
    return {
        "prompt_tokens": done.input_tokens,
        "completion_tokens": done.output_tokens,
        "total_tokens": done.input_tokens + done.output_tokens,
    }


def _error(message: str) -> dict[str, Any]:
    return {"error": {"message": message}}


def _field(body: dict[str, Any], name: str, kind: type, default: Any = None) -> Any:
    value = default if body.get(name) is None else body[name]
    if type(value) is not kind:
        raise BadRequest(f"{name} must be of type {kind.__name__}")
    return value


def _list(body: dict[str, Any], name: str, kind: type) -> Any:
    items = _field(body, name, list)
    if any(type(item) is not kind for item in items):
        raise BadRequest(f"every item of {name} must be of type {kind.__name__}")
    return items
