"""Runs what the HTTP threads ask of the engine on the main thread, in order of arrival."""

from __future__ import annotations

import contextlib
import queue
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from wattmark_backend import Backend, Spec


class BadRequest(ValueError):
    """The fault is in the request, and the engine is as it was."""


class Failed(Exception):
    """An exception from the engine, as the client is told of it. Its traceback has been printed."""


@dataclass
class Token:
    index: int  # of its sequence, where a prompt has several
    text: str


@dataclass
class Choice:
    tokens: list[int]
    finish_reason: str
    text: str | None = None  # as for an Output


@dataclass
class Request:
    """One prompt, for a back end that has no server of its own."""

    prompt: list[int]
    max_tokens: int  # 0 is up to the model's context
    ignore_eos: bool = False
    on_token: Callable[[Token], None] | None = None
    # Called as soon as this prompt is done, though its batch may not be.
    on_done: Callable[[list[Choice]], None] | None = None
    abandoned: Callable[[], bool] | None = None


@runtime_checkable
class Completer(Protocol):
    """What a Backend adds to be served at /v1/completions."""

    batch_size: int

    def obstacle(self, requests: list[Request]) -> str | None:
        """Say why these cannot run as one batch, if they cannot."""

    def complete(self, requests: list[Request]) -> None:
        """Run one batch, reporting through its callbacks."""


@dataclass
class Finished:
    input_tokens: int
    choices: list[tuple[str, str]]  # the text, unless it was streamed, and the finish reason
    output_tokens: int


@dataclass
class Completion:
    """A completions request. Its events are any Tokens, and then Finished or an exception.

    They go through a queue so that a client that reads slowly cannot hold up the model.
    """

    prompt: str
    max_tokens: int
    ignore_eos: bool
    stream: bool
    abandoned: Callable[[], bool]
    events: queue.SimpleQueue[Token | Finished | Exception] = field(default_factory=queue.SimpleQueue)


@dataclass
class Call:
    function: Callable[[], Any]
    events: queue.SimpleQueue[Any] = field(default_factory=queue.SimpleQueue)


class Jobs:
    def __init__(self, spec: Spec, backend: Backend) -> None:
        self._spec = spec
        self._backend = backend
        self._completer = backend if isinstance(backend, Completer) else None
        self._arrivals: queue.SimpleQueue[Call | Completion] = queue.SimpleQueue()
        self._waiting: deque[Call | Completion] = deque()
        self.completes = self._completer is not None
        self.health = {"version": backend.version, "parameters": backend.parameters, "device": getattr(backend, "device", None)}

    def tokenize(self, text: str, special: bool) -> Any:
        return self._call(lambda: {"tokens": self._backend.encode(text, special)})

    def detokenize(self, tokens: list[int]) -> Any:
        return self._call(lambda: {"content": self._backend.decode(tokens)})

    def generate(self, texts: list[str], received_at: float) -> Any:
        return self._call(lambda: self._generate(texts, received_at))

    def submit(self, completion: Completion) -> None:
        self._arrivals.put(completion)

    def run(self) -> None:
        """Work until a signal handler raises."""
        while True:
            # The timeout lets Python act on a signal that the kernel gave to another thread.
            with contextlib.suppress(queue.Empty):
                while True:
                    self._waiting.append(self._arrivals.get(block=not self._waiting, timeout=1))
            if not self._waiting:
                continue
            if isinstance(job := self._waiting[0], Call):
                self._waiting.popleft()
                try:
                    job.events.put(job.function())
                except Exception as error:
                    _fail([job], error)
            elif self._completer:
                self._complete(self._completer)

    def _call(self, function: Callable[[], Any]) -> Any:
        self._arrivals.put(call := Call(function))
        if isinstance(result := call.events.get(), Exception):
            raise result
        return result

    def _generate(self, texts: list[str], received_at: float) -> dict[str, Any]:
        def since(moment: float | None) -> float | None:
            return None if moment is None else moment - received_at

        prompts = [self._backend.encode(text, True)[: self._spec.max_input_tokens or None] for text in texts]
        outputs = self._backend.generate(prompts)
        if len(outputs) != len(prompts):
            raise RuntimeError(f"the engine gave {len(outputs)} outputs for {len(prompts)} prompts")
        return {
            "outputs": [
                {
                    "input_tokens": len(prompts[i]),
                    "output_tokens": output.output_tokens,
                    "finish_reason": output.finish_reason,
                    "text": output.text,
                    "cached_tokens": output.cached_tokens,
                    "first_token_s": since(output.first_token_at),
                    "last_token_s": since(output.last_token_at),
                }
                for i, output in enumerate(outputs)
            ],
            "peak_memory_bytes": getattr(self._backend, "peak_memory_bytes", None),
        }

    def _complete(self, completer: Completer) -> None:
        """Run the completions at the head of the line. One that is at fault fails alone."""
        jobs: list[Call | Completion] = []
        batch: list[Request] = []
        while self._waiting and len(batch) < completer.batch_size and isinstance(job := self._waiting[0], Completion):
            try:
                request = self._request(job)
                if reason := "the client hung up" if job.abandoned() else completer.obstacle([request]):
                    job.events.put(BadRequest(reason))
                elif batch and completer.obstacle([*batch, request]):
                    break
                else:
                    jobs.append(job)
                    batch.append(request)
            except Exception as error:
                _fail([job], error)
            self._waiting.popleft()
        try:
            if batch:
                completer.complete(batch)
        except Exception as error:
            _fail(jobs, error)

    def _text(self, choice: Choice) -> str:
        return self._backend.decode(choice.tokens) if choice.text is None else choice.text

    def _request(self, job: Completion) -> Request:
        prompt = self._backend.encode(job.prompt, True)

        def on_done(choices: list[Choice]) -> None:
            replies = [("" if job.stream else self._text(c), c.finish_reason) for c in choices]
            job.events.put(Finished(len(prompt), replies, sum(len(c.tokens) for c in choices)))

        return Request(prompt, job.max_tokens, job.ignore_eos, job.events.put if job.stream else None, on_done, job.abandoned)


def _fail(jobs: list[Call | Completion], error: Exception) -> None:
    traceback.print_exc()
    for job in jobs:
        # Not the error itself, whose frames hold on to the GPU's memory.
        job.events.put(Failed(f"{type(error).__name__}: {error}"))
