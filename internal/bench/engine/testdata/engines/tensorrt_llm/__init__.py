import os
from types import SimpleNamespace
from typing import Any

import fake

__version__ = "1.2.1"
fake.seen["env"] = [os.environ["TLLM_LLMAPI_BUILD_CACHE_ROOT"]]


class SamplingParams:
    def __init__(self, **given: Any) -> None:
        self.given = fake.only("n temperature repetition_penalty ignore_eos seed stop max_tokens guided_decoding", given)


class LLM:
    names = "trust_remote_code max_batch_size kv_cache_config"

    def __init__(self, model: str, **given: Any) -> None:
        fake.seen.update(model=model, engine=fake.only(self.names, given))
        self.tokenizer = fake.Tokenizer()

    def generate(self, inputs: list[Any], sampling_params: Any = None, use_tqdm: bool = True) -> list[Any]:
        assert not use_tqdm
        given = fake.seen["sampling"] = sampling_params.given
        return [
            SimpleNamespace(
                outputs=fake.sequences(prompt["prompt_token_ids"], given),
                cached_tokens=1,
            )
            for prompt in inputs
        ]

    def shutdown(self) -> None:
        fake.seen["closed"] = True
