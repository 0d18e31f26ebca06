"""SGLang's batch API, as in srt/entrypoints/engine.py."""

from __future__ import annotations

import argparse
import signal
from typing import Any

import wattmark_batch as batch
import wattmark_check as check
from wattmark_backend import Backend, Output, Spec
from wattmark_sglang_switches import turn_off


def load(spec: Spec) -> Backend:
    return SGLang(spec)


class SGLang(batch.Tokenizing):
    def __init__(self, spec: Spec) -> None:
        import sglang

        params = batch.engine_params(spec, random_seed=spec.seed)
        if params.get("log_requests"):
            raise ValueError("sglang.engine_params.log_requests cannot be used: it would write prompts to the log; remove it")
        self.sampling = batch.sampling_params(spec, "max_new_tokens")
        self.keep_replies = spec.keep_replies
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
        return [output(results[i : i + n], self.keep_replies) for i in range(0, len(results), n)]

    def close(self) -> None:
        self.engine.shutdown()


def checker() -> check.Check:
    from sglang.srt.sampling.sampling_params import SamplingParams
    from sglang.srt.server_args import ServerArgs

    parser = check.raising(argparse.ArgumentParser())
    ServerArgs.add_cli_args(parser)
    flags = {flag for action in parser._actions for flag in action.option_strings}
    # A few of its settings have no flag.
    fields = {*(action.dest for action in parser._actions), *dir(ServerArgs)}

    def judge(spec: Spec, command: list[str] | None) -> None:
        if command is None:
            params = batch.engine_params(spec)
            check.check_names(params, fields)
            check.check_values(parser, params)
            SamplingParams(**batch.sampling_params(spec, "max_new_tokens"))
        elif command[1] == "-m":
            parser.parse_args(command[3:])
        else:
            switches = command[2].split(",")
            check.check_names(switches, flags)
            parser.parse_args(turn_off(switches) + command[3:])

    return judge


def output(results: list[dict[str, Any]], with_text: bool) -> Output:
    infos = [result["meta_info"] for result in results]
    reasons = [(info["finish_reason"] or {}).get("type") for info in infos]
    return Output(
        # The scheduler's own count of the ids, before any stop text is trimmed.
        output_tokens=sum(info["completion_tokens"] for info in infos),
        finish_reason=batch.finish_reason(reasons),
        # For several sequences it first runs the prompt alone, so each finds it cached.
        cached_tokens=infos[0]["cached_tokens"] if len(infos) == 1 else None,
        text=results[0]["text"] if with_text else None,
    )
