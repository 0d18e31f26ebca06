"""What the worker needs of an engine.

Each engine is a module named wattmark_ENGINE, with a function load(spec) that returns
a Backend. The prefix keeps them from shadowing the engines' own packages.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol


@dataclass
class Spec:
    """The run's settings; engine.Spec in the Go source describes each."""

    engine: str
    model: str
    host: str
    port: int
    seed: int
    max_input_tokens: int
    max_output_tokens: int
    engine_params: dict[str, Any]
    sampling_params: dict[str, Any]
    execution: dict[str, Any]
    trust_remote_code: bool
    latency_profiling: bool
    cache_dir: str
    exact_output: bool = False
    keep_replies: bool = False


@dataclass
class Output:
    """What one prompt gave. With several sequences for it, their tokens add up."""

    output_tokens: int
    finish_reason: str
    cached_tokens: int | None = None
    # On time.monotonic(), and only where the engine really observed them.
    first_token_at: float | None = None
    last_token_at: float | None = None
    # Given only if the spec keeps replies, and then without special tokens.
    text: str | None = None


class Backend(Protocol):
    """A loaded model. Its methods are called from the main thread, one at a time."""

    version: str
    # The model's number of weights, if the engine can say.
    parameters: int | None

    def encode(self, text: str, special: bool) -> list[int]:
        """Tokenize, with the special tokens that a prompt gets or without."""

    def decode(self, tokens: list[int]) -> str:
        """Undo encode."""

    def generate(self, prompts: list[list[int]]) -> list[Output]:
        """Run one batch through the engine's batch API, and return once the GPU has finished it."""

    def close(self) -> None:
        """Stop any processes that the engine started."""
