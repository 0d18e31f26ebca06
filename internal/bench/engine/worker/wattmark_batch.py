"""What the back ends for vLLM, SGLang and TensorRT-LLM share."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

from wattmark_backend import Spec


def engine_params(spec: Spec, **defaults: Any) -> dict[str, Any]:
    """Lay the user's settings over defaults. As for a server, a null sets nothing."""
    given = {k: v for k, v in spec.engine_params.items() if v is not None}
    for name in ("model", "model_path"):
        if name in given:
            raise ValueError(f"{spec.engine}.engine_params.{name} cannot be used: set task.model instead")
    return {"trust_remote_code": spec.trust_remote_code, **defaults, **given}


def sampling_params(spec: Spec, limit: str) -> dict[str, Any]:
    """Add the output limit under that name. To each engine, None is up to the context."""
    given = {k: v for k, v in spec.sampling_params.items() if v is not None or k == limit}
    exact = {"ignore_eos": True} if spec.exact_output else {}
    return {limit: spec.max_output_tokens or None, **exact, **given}


def build(params: dict[str, Any], module: str, **classes: str) -> None:
    """Turn the maps under those names into the engine's classes for them.

    A class is looked for only if it is needed, as not every version has each.
    """
    for name, cls in classes.items():
        if isinstance(params.get(name), dict):
            params[name] = getattr(importlib.import_module(module), cls)(**params[name])


def finish_reason(reasons: Sequence[str | None]) -> str:
    """Sum up how a prompt's sequences ended, and refuse any that was cut off."""
    for reason in reasons or [None]:
        if reason not in ("stop", "length", "repetition"):
            raise RuntimeError(f"the engine gave up on a prompt (finish reason {reason!r}); see its log")
    return "length" if "length" in reasons else str(reasons[0])


class Tokenizing:
    """The half of a Backend that a tokenizer in the style of Transformers provides."""

    # Each of these engines holds its weights in other processes.
    parameters: int | None = None
    tokenizer: Any

    def encode(self, text: str, special: bool) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=special))

    def decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=False))
