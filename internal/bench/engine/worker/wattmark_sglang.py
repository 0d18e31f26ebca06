"""SGLang's batch API, as in srt/entrypoints/engine.py."""

from __future__ import annotations

import signal
from typing import Any

import wattmark_batch as batch
from wattmark_backend import Backend, Output, Spec


def load(spec: Spec) -> Backend:
    return SGLang(spec)


class SGLang(batch.Tokenizing):
    def __init__(self, spec: Spec) -> None:
        import sglang

        params = batch.engine_params(spec, random_seed=spec.seed)
        if params.get("log_requests"):
            raise ValueError("sglang.engine_params.log_requests cannot be used: it would write prompts to the log; remove it")
        self.sampling = batch.sampling_params(spec, "max_new_tokens")
        self.version = str(sglang.__version__)
        self.engine = sglang.Engine(model_path=spec.model, **params)
        self.tokenizer = self.engine.tokenizer_manager.tokenizer

    def generate(self, prompts: list[list[int]]) -> list[Output]:
        on_stop = signal.getsignal(signal.SIGTERM)
        # A copy, since the engine may write to it.
        results = self.engine.generate(input_ids=prompts, sampling_params=dict(self.sampling))
        # The first call hands the signal to an event loop, which runs only during calls.
        signal.signal(signal.SIGTERM, on_stop)
        # One flat list, in which a prompt's sequences are together.
        n = self.sampling.get("n", 1)
        if len(results) != n * len(prompts):
            raise RuntimeError(f"SGLang returned {len(results)} sequences, not {n * len(prompts)}")
        infos = [result["meta_info"] for result in results]
        return [output(infos[i : i + n]) for i in range(0, len(infos), n)]

    def close(self) -> None:
        self.engine.shutdown()


def output(infos: list[dict[str, Any]]) -> Output:
    reasons = [(info["finish_reason"] or {}).get("type") for info in infos]
    return Output(
        # The scheduler's own count of the ids, before any stop text is trimmed.
        output_tokens=sum(info["completion_tokens"] for info in infos),
        finish_reason=batch.finish_reason(reasons),
        # For several sequences it first runs the prompt alone, so each finds it cached.
        cached_tokens=infos[0]["cached_tokens"] if len(infos) == 1 else None,
    )
