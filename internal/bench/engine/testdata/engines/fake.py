"""What the fake engines share. Each replies with as many tokens as its prompt has."""

from types import SimpleNamespace
from typing import Any

seen: dict[str, Any] = {}


class Tokenizer:
    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        return [1] * add_special_tokens + list(text.encode())

    def decode(self, ids: list[int], *, skip_special_tokens: bool = False) -> str:
        return bytes(ids).decode()


def only(names: str, given: dict[str, Any]) -> dict[str, Any]:
    for name in given.keys() - set(names.split()):
        raise TypeError(f"unexpected keyword argument {name!r}")
    return given


def sequences(prompt: Any, sampling: dict[str, Any]) -> list[SimpleNamespace]:
    reason = "abort" if sampling.get("stop") == "abort" else "length"
    sequence = SimpleNamespace(token_ids=prompt, text=f"{len(prompt)} tokens", finish_reason=reason)
    return [sequence] * sampling.get("n", 1)
