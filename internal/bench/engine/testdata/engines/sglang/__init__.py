import os
import signal
from types import SimpleNamespace
from typing import Any

import fake

__version__ = "0.5.18"
fake.seen["env"] = [os.environ["SGLANG_CACHE_DIR"]]


class Engine:
    def __init__(self, *, model_path: str, **given: Any) -> None:
        fake.only("random_seed trust_remote_code disable_radix_cache", given)
        fake.seen.update(model=model_path, engine=given)
        self.tokenizer_manager = SimpleNamespace(tokenizer=fake.Tokenizer())

    def generate(self, prompt: Any = None, sampling_params: Any = None, input_ids: Any = None) -> list[Any]:
        assert prompt is None
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as good as the real one's, between calls
        fake.seen["sampling"] = fake.only("n temperature repetition_penalty ignore_eos stop max_new_tokens", sampling_params)
        return [
            {
                "text": sequence.text,
                "meta_info": {
                    "completion_tokens": len(sequence.token_ids),
                    "cached_tokens": 1,
                    "finish_reason": {"type": sequence.finish_reason},
                },
            }
            for ids in input_ids
            for sequence in fake.sequences(ids, sampling_params)
        ]

    def shutdown(self) -> None:
        fake.seen["closed"] = True
