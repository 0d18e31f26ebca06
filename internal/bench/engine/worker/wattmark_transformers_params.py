"""Turns a spec's settings into Transformers' arguments, and refuses those that it would ignore."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import transformers  # type: ignore[import-not-found, unused-ignore]
from wattmark_backend import Spec

# The spec's JSON writes 2.0 as 2, and Transformers insists on a float for these.
FLOATS = ("temperature", "repetition_penalty", "encoder_repetition_penalty", "diversity_penalty", "llm_int8_threshold")
# The arguments that say where a model's files are, and so its tokenizer's.
LOCATION = ("revision", "subfolder", "token", "cache_dir", "local_files_only", "gguf_file", "trust_remote_code")

# LLenergyMeasure's files have these arguments of generate among engine_params.
GENERATING = (
    "use_cache",
    "cache_implementation",
    "num_beams",
    "early_stopping",
    "length_penalty",
    "no_repeat_ngram_size",
    "prompt_lookup_num_tokens",
)


@dataclass
class Execution:
    batch_size: int = 1
    torch_compile: bool = False
    torch_compile_mode: str | None = None
    torch_compile_backend: str = "inductor"
    allow_tf32: bool | None = None
    autocast_enabled: bool = False
    autocast_dtype: str | None = None


def execution(spec: Spec) -> Execution:
    _refuse_unknown("llem_execution", spec.execution, (f.name for f in fields(Execution)))
    given = {name: value for name, value in spec.execution.items() if value is not None}
    for name in ("torch_compile", "allow_tf32", "autocast_enabled"):
        if not isinstance(given.get(name, False), bool):
            raise ValueError(f"llem_execution.{name} must be true or false")
    result = Execution(**given)
    if type(result.batch_size) is not int or result.batch_size < 1:
        raise ValueError("llem_execution.batch_size must be a whole number, at least 1")
    # Given any other, torch warns and runs without autocast.
    if result.autocast_dtype and dtype(result.autocast_dtype) not in (torch.float16, torch.bfloat16):
        raise ValueError("llem_execution.autocast_dtype must be float16 or bfloat16")
    return result


def dtype(name: str) -> Any:
    short = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
    found = getattr(torch, short.get(name, str(name).removeprefix("torch.")), None)
    if not isinstance(found, torch.dtype):
        raise ValueError(f"{name!r} is not a dtype; try float32, float16 or bfloat16")
    return found


def loading(spec: Spec) -> dict[str, Any]:
    """The arguments of from_pretrained."""
    given = {name: value for name, value in spec.engine_params.items() if value is not None and name not in GENERATING}
    params = _with_floats({"trust_remote_code": spec.trust_remote_code, **given})
    if params.get("tp_plan") is not None:
        raise ValueError("engine_params.tp_plan needs a process for each GPU, and the worker is one; use device_map: auto")

    names = {name for key in ("dtype", "torch_dtype") if (name := params.pop(key, None)) is not None}
    if len(names) > 1:
        raise ValueError("engine_params has both dtype and torch_dtype, and they differ; keep one")
    for name in names:
        version = tuple(int(part) for part in transformers.__version__.split(".")[:2])
        params["dtype" if version >= (4, 56) else "torch_dtype"] = name if name == "auto" else dtype(name)

    if isinstance(params.get("max_memory"), dict):  # a card's number is a key, which JSON makes text
        params["max_memory"] = {int(key) if key.isdecimal() else key: size for key, size in params["max_memory"].items()}

    loose = {name: params.pop(name) for name in list(params) if name.startswith(("load_in_", "bnb_4bit_", "llm_int8_"))}
    _refuse_unknown("engine_params", loose, _arguments(transformers.BitsAndBytesConfig))
    if any(loose.values()):
        if params.get("quantization_config") is not None:
            raise ValueError(f"engine_params has both quantization_config and {', '.join(loose)}; keep one")
        params["quantization_config"] = loose
    if isinstance(params.get("quantization_config"), dict):
        params["quantization_config"] = _quantization(params["quantization_config"])
    return params


def _quantization(given: dict[str, Any]) -> Any:
    settings = _with_floats({name: value for name, value in given.items() if value is not None})
    method = settings.pop("quant_method", "bitsandbytes")
    kinds = importlib.import_module("transformers.quantizers.auto").AUTO_QUANTIZATION_CONFIG_MAPPING
    kind = transformers.BitsAndBytesConfig if method == "bitsandbytes" else kinds.get(method)
    if kind is None:
        raise ValueError(f"quantization_config.quant_method {method!r} is not one of bitsandbytes, {', '.join(kinds)}")
    # These classes take any keyword, and drop those that they do not know.
    _refuse_unknown("quantization_config", settings, _arguments(kind))
    if method == "bitsandbytes":
        if not (settings.get("load_in_4bit") or settings.get("load_in_8bit")):
            raise ValueError("bitsandbytes' settings need load_in_4bit or load_in_8bit; another method needs its quant_method")
        for name in settings.keys() & {"bnb_4bit_compute_dtype", "bnb_4bit_quant_storage"}:
            settings[name] = dtype(settings[name])
    return kind(**settings)


def sampling(spec: Spec, model: Any) -> dict[str, Any]:
    """The arguments of generate that are the same for every batch."""
    params = _with_floats({name: value for name, value in spec.sampling_params.items() if value is not None})
    for name in GENERATING:
        value = spec.engine_params.get(name)
        if value is not None and params.setdefault(name, value) != value:
            raise ValueError(f"{name} differs between engine_params and sampling_params; keep one")
    for name in ("max_new_tokens", "max_length"):
        if params.pop(name, None) is not None:
            raise ValueError(f"sampling_params.{name} would contradict task.max_output_tokens; set that instead")
    known = {*vars(transformers.GenerationConfig()), *vars(model.generation_config)}
    _refuse_unknown(
        "sampling_params", params, known.union(*(inspect.signature(f).parameters for f in (model.generate, model.forward)))
    )
    if params.get("temperature") == 0:
        del params["temperature"]
        params["do_sample"] = False
    elif params.get("temperature") is not None and params.get("do_sample") is None:
        params["do_sample"] = True
    return params


def _with_floats(params: dict[str, Any]) -> dict[str, Any]:
    return {name: float(value) if name in FLOATS and type(value) is int else value for name, value in params.items()}


def _arguments(kind: type) -> set[str]:
    constructors = (vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base))
    return {name for init in constructors for name in inspect.signature(init).parameters} - {"self", "kwargs"}


def _refuse_unknown(section: str, given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise ValueError(f"{section} has no setting named {', '.join(unknown)}; check the spelling")
