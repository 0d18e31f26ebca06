from types import SimpleNamespace
from typing import Any


def update_llm_args_with_extra_dict(llm_args: dict[str, Any], llm_args_dict: dict[str, Any]) -> dict[str, Any]:
    assert "backend" in llm_args  # by which the real one reads speculative_config
    nested = llm_args_dict.keys() & {
        "enable_build_cache",
        "kv_cache_config",
        "quant_config",
    }
    built = {name: SimpleNamespace(**llm_args_dict[name]) for name in nested}
    return llm_args | llm_args_dict | built
