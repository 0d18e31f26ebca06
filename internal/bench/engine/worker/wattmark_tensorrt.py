"""TensorRT-LLM's batch API, as in llmapi/llm.py."""

from __future__ import annotations

import importlib
from typing import Any

import wattmark_batch as batch
import wattmark_check as check
from wattmark_backend import Backend, Output, Spec

# Where each back end has its class LLM, by the names that the server takes.
MODULES = {
    "pytorch": "tensorrt_llm",
    "tensorrt": "tensorrt_llm._tensorrt_engine",
    "trt": "tensorrt_llm._tensorrt_engine",
    "_autodeploy": "tensorrt_llm._torch.auto_deploy",
}


def load(spec: Spec) -> Backend:
    return TensorRT(spec)


class TensorRT(batch.Tokenizing):
    def __init__(self, spec: Spec) -> None:
        import tensorrt_llm
        from tensorrt_llm.llmapi import QuantAlgo
        from tensorrt_llm.llmapi.llm_args import update_llm_args_with_extra_dict

        params = batch.engine_params(spec)
        self.backend = params.pop("backend", "pytorch")
        if self.backend not in MODULES:
            raise ValueError(f"tensorrt.engine_params.backend is {self.backend!r}; use pytorch, tensorrt or _autodeploy")
        # First, so that a release without this back end fails for that, and not for one of its settings.
        module = importlib.import_module(MODULES[self.backend])
        if self.backend in ("tensorrt", "trt"):
            keep_engines(params)
        if "quant_config" in params:  # a plain dataclass, which converts nothing
            params["quant_config"] = {
                k: QuantAlgo(v) if k.endswith("quant_algo") and v else v for k, v in params["quant_config"].items()
            }
        # The server reads its options with this, so both give nested maps one meaning,
        # which for speculative_config depends on the back end.
        params = update_llm_args_with_extra_dict({"backend": self.backend}, params)
        del params["backend"]

        # The engine has no seed of its own.
        sampling = {"seed": spec.seed, **batch.sampling_params(spec, "max_tokens")}
        batch.build(sampling, "tensorrt_llm.llmapi", guided_decoding="GuidedDecodingParams")
        self.sampling = tensorrt_llm.SamplingParams(**sampling)
        self.keep_replies = spec.keep_replies
        self.version = str(tensorrt_llm.__version__)
        self.llm = module.LLM(model=spec.model, **params)
        self.tokenizer = self.llm.tokenizer

    def generate(self, prompts: list[list[int]]) -> list[Output]:
        inputs = [{"prompt_token_ids": prompt} for prompt in prompts]
        results = self.llm.generate(inputs, self.sampling, use_tqdm=False)
        return [self.output(result) for result in results]

    def output(self, result: Any) -> Output:
        sequences = result.outputs
        out = Output(
            output_tokens=sum(len(sequence.token_ids) for sequence in sequences),
            finish_reason=batch.finish_reason([s.finish_reason for s in sequences]),
            text=sequences[0].text if self.keep_replies else None,
        )
        # A compiled engine leaves it at 0, whatever it reused (executor/result.py).
        if self.backend == "pytorch" and len(sequences) == 1:
            out.cached_tokens = getattr(result, "cached_tokens", None)
        return out

    def close(self) -> None:
        self.llm.shutdown()


def checker() -> check.Check:
    import tensorrt_llm
    from tensorrt_llm.llmapi import llm_args

    def judge(spec: Spec, command: list[str] | None) -> None:
        """Only names are checked, as its classes look for a card as they are built."""
        params = batch.engine_params(spec)
        kinds = {"pytorch": "TorchLlmArgs", "tensorrt": "TrtLlmArgs", "trt": "TrtLlmArgs"}
        backend = params.pop("backend", "pytorch")
        if backend not in kinds:
            raise RuntimeError(f"wattmark knows no parser for the back end {backend}")
        fields = getattr(llm_args, kinds[backend]).model_fields
        check.check_names(params, {*fields, *(field.alias for field in fields.values())})
        if command is None:
            sampling = batch.sampling_params(spec, "max_tokens")
            batch.build(sampling, "tensorrt_llm.llmapi", guided_decoding="GuidedDecodingParams")
            tensorrt_llm.SamplingParams(**sampling)

    return judge


def keep_engines(params: dict[str, Any]) -> None:
    """Turn the build cache on unless the user said no. It is read only as a map."""
    cache = params.pop("enable_build_cache", True)
    if cache is False:
        return
    if cache is not True and cache.get("cache_root") is not None:
        raise ValueError(
            "tensorrt.engine_params.enable_build_cache.cache_root cannot be used: "
            "wattmark keeps the engines in its own cache; remove it"
        )
    params["enable_build_cache"] = {} if cache is True else cache
