import os
from types import SimpleNamespace
from typing import Any

import fake

__version__ = "0.23.0"
fake.seen["env"] = [os.environ["VLLM_CACHE_ROOT"], os.environ["VLLM_NO_USAGE_STATS"]]


class SamplingParams:
    def __init__(self, **given: Any) -> None:
        self.given = fake.only(
            "n temperature repetition_penalty ignore_eos top_k seed stop max_tokens logit_bias structured_outputs",
            given,
        )
        assert all(isinstance(token, int) for token in given.get("logit_bias", {}))


class LLM:
    def __init__(self, model: str, **given: Any) -> None:
        fake.only(
            "seed trust_remote_code generation_config disable_log_stats enable_prefix_caching reasoning_config attention_config",
            given,
        )
        fake.seen.update(model=model, engine=given)
        self.timed = not given.get("disable_log_stats", True)
        defaults = {"top_k": 20, "max_tokens": 2048}
        if given.get("generation_config") == "vllm":
            defaults = {}
        config = SimpleNamespace(get_diff_sampling_param=lambda: defaults)
        core = SimpleNamespace(shutdown=lambda: fake.seen.update(closed=True))
        self.llm_engine = SimpleNamespace(engine_core=core, model_config=config)

    def get_tokenizer(self) -> fake.Tokenizer:
        return fake.Tokenizer()

    def generate(self, prompts: list[Any], sampling_params: Any = None, *, use_tqdm: bool = True) -> list[Any]:
        assert not use_tqdm
        given = fake.seen["sampling"] = sampling_params.given
        times = SimpleNamespace(first_token_ts=5.5, last_token_ts=6.5)
        return [
            SimpleNamespace(
                outputs=fake.sequences(prompt["prompt_token_ids"], given),
                num_cached_tokens=1,
                metrics=times if self.timed else None,
            )
            for prompt in prompts
        ]
