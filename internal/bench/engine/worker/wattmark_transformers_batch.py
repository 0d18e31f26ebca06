"""Follows the rows of one call to generate, to tell their tokens from their padding."""

from __future__ import annotations

import os.path
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from wattmark_backend import Output
from wattmark_jobs import Choice, Request, Token

# A character is at most four bytes, so this many tokens are enough to decode the next.
LOOK_BACK = 4


@dataclass
class Row:
    request: Request
    index: int  # among its request's rows
    limit: int
    tokens: list[int] = field(default_factory=list)
    finish_reason: str = ""
    first_at: float | None = None
    last_at: float | None = None
    streamed: int = 0  # the tokens whose text has been sent, where replies are kept


class Batch:
    """Serves generate as a stopping criterion, which sees each step as it ends. A streamer may hear of it steps later.

    With guessed tokens, a criterion is also shown rows that may be taken back. Only then is
    Batch the streamer too (put and end), which is told of the tokens that stand.
    """

    def __init__(
        self,
        requests: list[Request],
        copies: int,
        context: int,
        end_tokens: set[int],
        decode: Callable[[list[int]], str],
        stop_strings: Any,
    ) -> None:
        self.width = max(len(request.prompt) for request in requests)
        self._rows = [Row(r, i, r.max_tokens or context - self.width) for r in requests for i in range(copies)]
        self._groups = [self._rows[i : i + copies] for i in range(0, len(self._rows), copies)]
        self.limit = max(row.limit for row in self._rows)
        self._unreported = self._groups
        self._end_tokens, self._decode, self._stop_strings = end_tokens, decode, stop_strings
        self._length = self.width  # of the padded rows, as far as they have been read
        self._streamed = False
        # Decodes a reply that is to be kept.
        self.reply: Callable[[list[int]], str] | None = None

    def put(self, tokens: Any) -> None:
        if self._streamed:  # the first call holds the prompts
            self._read(tokens.reshape(tokens.shape[0], -1))
        self._streamed = True

    def end(self) -> None:
        """Nothing is held back."""

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        if not self._streamed:
            self._read(input_ids[:, self._length :])
        if self._stop_strings is not None and input_ids.shape[1] == self._length:
            for i, stopped in enumerate(self._stop_strings(input_ids, scores).tolist()):
                if stopped and not self._rows[i].finish_reason:
                    self._rows[i].finish_reason = "stop"
        for row in self._rows:
            if not row.finish_reason and row.request.abandoned and row.request.abandoned():
                row.finish_reason = "abort"
        self._report()
        return input_ids.new_tensor([bool(row.finish_reason) for row in self._rows]).bool()

    def _read(self, tokens: Any) -> None:
        # Copying to the host waits for the GPU, so the tokens exist by the time taken below.
        rows = tokens.tolist()
        self.add(rows, time.monotonic())
        self._length += len(rows[0])

    def add(self, rows: list[list[int]], at: float | None) -> None:
        """Take further tokens for every row. Those after a row's end are padding."""
        if len(rows) != len(self._rows):
            raise RuntimeError(f"generate gave {len(rows)} rows where {len(self._rows)} were expected")
        for i, row in enumerate(self._rows):
            for token in rows[i]:
                if row.finish_reason:
                    break
                if row.request.on_token:
                    text = self._true_text(self.reply, row, token) if self.reply else self._text(row, token)
                    row.request.on_token(Token(row.index, text))
                if not row.tokens:
                    row.first_at = at
                row.tokens.append(token)
                row.last_at = at
                if token in self._end_tokens:
                    row.finish_reason = "stop"
                elif len(row.tokens) >= row.limit:
                    row.finish_reason = "length"

    def finish(self, timed: bool) -> list[Output]:
        for row in self._rows:
            row.finish_reason = row.finish_reason or "length"  # as when max_time ran out
        self._report()
        return [
            Output(
                output_tokens=sum(len(row.tokens) for row in rows),
                finish_reason="stop" if all(row.finish_reason == "stop" for row in rows) else "length",
                first_token_at=min((row.first_at for row in rows if timed and row.first_at is not None), default=None),
                last_token_at=max((row.last_at for row in rows if timed and row.last_at is not None), default=None),
                text=self._kept(rows[0]),
            )
            for rows in self._groups
        ]

    def _report(self) -> None:
        running = []
        for rows in self._unreported:
            if not all(row.finish_reason for row in rows):
                running.append(rows)
            elif on_done := rows[0].request.on_done:
                on_done([Choice(row.tokens, row.finish_reason, self._kept(row)) for row in rows])
        self._unreported = running

    def _kept(self, row: Row) -> str | None:
        return self.reply(row.tokens) if self.reply else None

    @staticmethod
    def _true_text(reply: Callable[[list[int]], str], row: Row, token: int) -> str:
        """What a token adds to a reply that is kept: nothing if it is special, or ends within a character."""
        waiting = [*row.tokens[row.streamed :], token]
        before = (row.request.prompt[-LOOK_BACK:] + row.tokens[max(0, row.streamed - LOOK_BACK) : row.streamed])[-LOOK_BACK:]
        old, new = reply(before), reply(before + waiting)
        if new.endswith("\ufffd") and len(waiting) < LOOK_BACK:
            return ""
        row.streamed += len(waiting)
        return new[len(os.path.commonprefix([old, new])) :]

    def _text(self, row: Row, token: int) -> str:
        """Never empty, since a client times a token by the arrival of text."""
        # Decoded alone, a token can lose its leading space.
        before = (row.request.prompt[-LOOK_BACK:] + row.tokens[-LOOK_BACK:])[-LOOK_BACK:]
        old, new = self._decode(before), self._decode([*before, token])
        # A token that completes a character changes the end of the old text.
        return new[len(os.path.commonprefix([old, new])) :] or "\ufffd"
