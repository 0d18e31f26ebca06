"""The back end for Hugging Face Transformers, 4.4x and 5."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import os
import re
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import transformers  # type: ignore[import-not-found, unused-ignore]
import wattmark_check as check
import wattmark_transformers_params as params
from wattmark_backend import Backend, Output, Spec
from wattmark_jobs import Request
from wattmark_transformers_batch import Batch


def load(spec: Spec) -> Backend:
    return Transformers(spec)


class Transformers:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._execution = params.execution(spec)
        loading = params.loading(spec)
        if self._execution.allow_tf32 is not None:
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = self._execution.allow_tf32
        torch.manual_seed(spec.seed)
        location = {name: loading[name] for name in params.LOCATION if loading.get(name) is not None}
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(spec.model, **location)
        self._model = model = _load_model(spec.model, loading)

        self._sampling = params.sampling(spec, model)
        self._beams = (self._setting("num_beams") or 1) > 1
        self._guesses = any(self._setting(name) for name in ("prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp"))
        ends = self._setting("eos_token_id")
        self._end_tokens: list[int] = [ends] if isinstance(ends, int) else list(ends or [])
        # Padding is masked, and never counted, so any token that the model has will do.
        vocabulary = getattr(model.get_input_embeddings(), "num_embeddings", len(self._tokenizer))
        pads = (self._setting("pad_token_id"), self._tokenizer.pad_token_id, *self._end_tokens, 0)
        self._pad = next(pad for pad in pads if pad is not None and 0 <= pad < vocabulary)
        self._context = _context(model.config)
        self._stop_strings = None
        if strings := self._setting("stop_strings"):
            if self._beams:
                raise ValueError("with both stop_strings and num_beams, tokens cannot be told from padding; drop one")
            # Batch applies these, as it has to know which row they stopped.
            self._stop_strings = transformers.StopStringCriteria(self._tokenizer, strings)
            self._sampling["stop_strings"] = None

        devices = {weights.device for weights in model.parameters()}
        # Layers that are offloaded have their weights elsewhere, but still run on a card.
        devices |= {torch.device("cuda", n) for n in (getattr(model, "hf_device_map", None) or {}).values() if isinstance(n, int)}
        self._cards = sorted((device for device in devices if device.type == "cuda"), key=lambda device: device.index)
        self._input_device = model.device
        if self._input_device.type == "meta":
            self._input_device = self._cards[0] if self._cards else torch.device("cpu")

        if self._execution.torch_compile:
            if spec.cache_dir:
                os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.path.join(spec.cache_dir, "inductor"))
            # A compiled model's generate would still call the plain forward.
            model.forward = torch.compile(
                model.forward, mode=self._execution.torch_compile_mode, backend=self._execution.torch_compile_backend
            )

        self.version: str = transformers.__version__
        self.parameters = _parameters(model)
        self.device: str = "cuda" if self._cards else self._input_device.type
        self.batch_size = self._execution.batch_size
        self.peak_memory_bytes: int | None = None
        self._synchronize()

    def encode(self, text: str, special: bool) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _reply(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False, skip_special_tokens=True))

    def generate(self, prompts: list[list[int]]) -> list[Output]:
        requests = [Request(prompt, self._spec.max_output_tokens, self._spec.exact_output) for prompt in prompts]
        if reason := self.obstacle(requests):
            raise ValueError(reason)
        return self._run(requests, watch=self._spec.latency_profiling or self._stop_strings is not None)

    def complete(self, requests: list[Request]) -> None:
        self._run(requests, watch=True)

    def obstacle(self, requests: list[Request]) -> str | None:
        width, limits = max(len(r.prompt) for r in requests), {r.max_tokens for r in requests}
        if not all(r.prompt for r in requests):
            return "a prompt has no tokens"
        if 0 in limits and self._context is None:
            return "the model does not say how long its context is; set max_output_tokens"
        # Past its last position, a model may trip an assertion that leaves CUDA unusable.
        if self._context is not None and width + max(1, *limits) > self._context:
            return (
                f"a prompt of {width} tokens and a reply of {max(1, *limits)} do not fit the model's context of {self._context}; "
                "lower max_input_tokens or max_output_tokens"
            )
        if self._beams and any(r.on_token for r in requests):
            return "beam search settles no token until it ends, so it cannot stream; drop num_beams or turn streaming off"
        if len({r.ignore_eos for r in requests}) > 1 or (self._beams and len(limits) > 1):
            return "the requests need different arguments to generate"
        return None

    def close(self) -> None:
        """Transformers starts no process."""

    def _run(self, requests: list[Request], watch: bool) -> list[Output]:
        """Unless there is reason to watch each step, generate runs with nothing of ours in its loop."""
        watch = watch and not self._beams
        copies = self._setting("num_return_sequences") or 1
        batch = Batch(requests, copies, self._context or 0, set(self._end_tokens), self.decode, self._stop_strings)
        batch.reply = self._reply if self._spec.keep_replies else None
        arguments = {**self._sampling, "max_new_tokens": batch.limit, "pad_token_id": self._pad}
        if requests[0].ignore_eos:
            arguments["min_new_tokens"] = batch.limit
        if watch:
            arguments["stopping_criteria"] = transformers.StoppingCriteriaList([batch])
        if watch and self._guesses:
            arguments["streamer"] = batch
        ids = [[self._pad] * (batch.width - len(r.prompt)) + r.prompt for r in requests]
        mask = [[0] * (batch.width - len(r.prompt)) + [1] * len(r.prompt) for r in requests]

        # Seeded for each batch, so that a longer warm-up does not change the work that is measured.
        torch.manual_seed(hash((self._spec.seed, *(tuple(r.prompt) for r in requests))))
        for card in self._cards:
            torch.cuda.reset_peak_memory_stats(card)
        with torch.no_grad(), self._autocast():
            result = self._model.generate(
                input_ids=torch.tensor(ids, device=self._input_device),
                attention_mask=torch.tensor(mask, device=self._input_device),
                **arguments,
            )
        self._synchronize()
        if self._cards:
            self.peak_memory_bytes = sum(torch.cuda.max_memory_allocated(card) for card in self._cards)
        if not watch:
            batch.add(getattr(result, "sequences", result)[:, batch.width :].tolist(), None)
        return batch.finish(timed=self._spec.latency_profiling)

    def _setting(self, name: str) -> Any:
        return self._sampling.get(name, getattr(self._model.generation_config, name, None))

    def _autocast(self) -> Any:
        if not self._execution.autocast_enabled:
            return contextlib.nullcontext()
        name = self._execution.autocast_dtype
        return torch.autocast(self.device, dtype=params.dtype(name) if name else None)

    def _synchronize(self) -> None:
        for card in self._cards:
            torch.cuda.synchronize(card)


def checker() -> check.Check:
    from transformers import modeling_utils
    from transformers.models.auto import auto_factory

    # from_pretrained takes most of its arguments out of kwargs, so only its source has their names.
    quoted = set(re.findall(r'"(\w+)"', inspect.getsource(modeling_utils) + inspect.getsource(auto_factory)))
    known = {*quoted, *inspect.signature(transformers.PreTrainedModel.from_pretrained).parameters}

    def judge(spec: Spec, _: list[str] | None) -> None:
        params.execution(spec)
        loading = params.loading(spec)
        attention = loading.get("attn_implementation")
        kinds = ["eager", *modeling_utils.ALL_ATTENTION_FUNCTIONS.keys()]
        if isinstance(attention, str) and not re.search("[/|]", attention) and attention not in kinds:
            raise ValueError(f"attn_implementation is {attention!r}; choose from {', '.join(kinds)}")
        if loading.keys() <= known and spec.sampling_params.keys() <= vars(transformers.GenerationConfig()).keys():
            return
        model = _outline(spec.model, loading)
        check.check_names(
            loading, {*known, *dir(model.config), *model.config.attribute_map, *inspect.signature(type(model)).parameters}
        )
        params.sampling(spec, model)

    return judge


def _outline(name: str, loading: dict[str, Any]) -> Any:
    """The model without its weights, which knows the settings that are its own."""
    location = {key: loading[key] for key in params.LOCATION if loading.get(key) is not None}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **{**location, "trust_remote_code": False})
        with torch.device("meta"):
            return transformers.AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    except Exception as error:
        raise RuntimeError("some may be the model's own, and its configuration cannot be read here") from error


def _load_model(name: str, loading: dict[str, Any]) -> Any:
    to_gpu = loading.get("device_map") is None and torch.cuda.is_available()
    # A device_map spares the host a copy of the weights, and a quantized model cannot be moved; but it needs accelerate.
    if to_gpu and importlib.util.find_spec("accelerate"):
        loading, to_gpu = {**loading, "device_map": {"": 0}}, False
    model = transformers.AutoModelForCausalLM.from_pretrained(name, **loading)
    return model.to("cuda") if to_gpu else model


def _context(config: Any) -> int | None:
    text = getattr(config, "text_config", None) or config
    return getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None)


def _parameters(model: Any) -> int | None:
    # Methods other than bitsandbytes pack weights in ways that num_parameters miscounts.
    if getattr(model, "hf_quantizer", None) is not None and getattr(model, "quantization_method", None) != "bitsandbytes":
        return None
    return int(model.num_parameters())
