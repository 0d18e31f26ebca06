"""vLLM's batch API, as in entrypoints/llm.py of 0.23.0."""

from __future__ import annotations

import dataclasses
import inspect
import os
from typing import Annotated, Any

import wattmark_batch as batch
import wattmark_check as check
from wattmark_backend import Backend, Output, Spec


def load(spec: Spec) -> Backend:
    # As its server does: a fork is unsafe in a process with threads.
    os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
    return VLLM(spec)


class VLLM(batch.Tokenizing):
    def __init__(self, spec: Spec) -> None:
        import vllm

        params, sampling = arguments(spec)
        self.beams = beam_search(params.pop("beam_search", None), sampling)

        self.keep_replies = spec.keep_replies
        self.version = str(vllm.__version__)
        self.llm = vllm.LLM(model=spec.model, **params)
        self.tokenizer = self.llm.get_tokenizer()
        # The server applies generation_config to every request; LLM only to one that
        # comes without sampling parameters.
        defaults = self.llm.llm_engine.model_config.get_diff_sampling_param()
        self.sampling = vllm.SamplingParams(**{**defaults, **sampling})

    def generate(self, prompts: list[list[int]]) -> list[Output]:
        inputs = [{"prompt_token_ids": prompt} for prompt in prompts]
        if self.beams is not None:
            searches = self.llm.beam_search(inputs, self.beams)
            return [self.best_beam(searches[i], len(prompt)) for i, prompt in enumerate(prompts)]
        results = self.llm.generate(inputs, self.sampling, use_tqdm=False)
        return [output(result, self.keep_replies) for result in results]

    def best_beam(self, search: Any, prompt_tokens: int) -> Output:
        """Only the best beam is the reply, as in Transformers. Its tokens begin with the prompt's."""
        tokens = search.sequences[0].tokens[prompt_tokens:]
        return Output(
            output_tokens=len(tokens),
            finish_reason="length" if len(tokens) >= self.beams.max_tokens else "stop",
            text=self.tokenizer.decode(tokens, skip_special_tokens=True) if self.keep_replies else None,
        )

    def close(self) -> None:
        self.llm.llm_engine.engine_core.shutdown()


def arguments(spec: Spec) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of LLM, and of SamplingParams."""
    import vllm

    params = batch.engine_params(
        spec,
        seed=spec.seed,
        generation_config="vllm",
        # Token times are kept only with the statistics.
        disable_log_stats=not spec.latency_profiling,
    )
    # Given maps, LLM leaves the first as it is, and drops the others' misspelt keys without a word.
    batch.build(
        params,
        "vllm.config",
        reasoning_config="ReasoningConfig",
        attention_config="AttentionConfig",
        compilation_config="CompilationConfig",
        profiler_config="ProfilerConfig",
        structured_outputs_config="StructuredOutputsConfig",
    )
    sampling = batch.sampling_params(spec, "max_tokens")
    batch.build(
        sampling,
        "vllm.sampling_params",
        structured_outputs="StructuredOutputsParams",
        repetition_detection="RepetitionDetectionParams",
    )
    if "logit_bias" in sampling:  # JSON's keys are text
        bias = sampling["logit_bias"]
        sampling["logit_bias"] = {int(token): bias[token] for token in bias}
    vllm.SamplingParams(**sampling)  # fails before the model takes minutes to load
    return params, sampling


def checker() -> check.Check:
    import vllm
    from vllm.entrypoints.cli import serve
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    parser = check.raising(serve.make_arg_parser(FlexibleArgumentParser()))
    fields = {field.name for field in dataclasses.fields(vllm.EngineArgs)}

    def judge(spec: Spec, command: list[str] | None) -> None:
        if command is not None:
            parsed = parser.parse_args(command[command.index("serve") + 1 :])
            serve.validate_parsed_serve_args(parsed)
            check_bounds({name: getattr(parsed, name, None) for name in spec.engine_params})
            return
        params, sampling = arguments(spec)
        beam_search(params.pop("beam_search", None), sampling)
        check.check_names(params, {*fields, *inspect.signature(vllm.LLM).parameters})
        check.check_values(parser, params)
        check_bounds(params)

    return judge


def check_bounds(params: dict[str, Any]) -> None:
    """Apply the limits that its configurations declare. To build those would need the model and a card."""
    import pydantic
    from vllm import config

    for kind in (config.ModelConfig, config.CacheConfig, config.SchedulerConfig, config.ParallelConfig, config.LoRAConfig):
        for name, field in kind.__pydantic_fields__.items():
            bounds = [rule for rule in field.metadata if type(rule).__name__ in ("Ge", "Gt", "Le", "Lt")]
            if not bounds or type(params.get(name)) not in (int, float):
                continue
            number: Any = Annotated[(float, *bounds)]
            try:
                pydantic.TypeAdapter(number).validate_python(params[name])
            except pydantic.ValidationError as error:
                raise ValueError(f"{name}: {error.errors()[0]['msg']}") from None


def beam_search(given: dict[str, Any] | None, sampling: dict[str, Any]) -> Any:
    """LLenergyMeasure's engine_params.beam_search, as the parameters of LLM.beam_search."""
    if not given:
        return None
    from vllm.sampling_params import BeamSearchParams

    settings = {name: value for name, value in {**sampling, **given}.items() if value is not None}
    if "max_tokens" not in settings:
        raise ValueError("beam_search needs a length; set task.max_output_tokens")
    known = BeamSearchParams.__struct_fields__
    if unknown := sorted(set(settings) - set(known)):
        raise ValueError(f"vLLM's beam search takes no {', '.join(unknown)}; remove it (it takes {', '.join(known)})")
    return BeamSearchParams(**settings)


def output(result: Any, with_text: bool) -> Output:
    out = Output(
        output_tokens=sum(len(sequence.token_ids) for sequence in result.outputs),
        finish_reason=batch.finish_reason([s.finish_reason for s in result.outputs]),
        text=result.outputs[0].text if with_text else None,
    )
    # With several sequences, these describe only the one that ended last.
    if len(result.outputs) == 1:
        out.cached_tokens = result.num_cached_tokens
        if result.metrics is not None:
            # The engine's process reads time.monotonic(), which Linux shares between
            # processes; 0 is never (v1/metrics/stats.py).
            out.first_token_at = result.metrics.first_token_ts or None
            out.last_token_at = result.metrics.last_token_ts or None
    return out
