"""tiny_gpt2.py DIR writes a random two-layer GPT-2 and its tokenizer.

It needs neither torch nor transformers, which take seconds to import.
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

WIDTH, LAYERS, CONTEXT = 32, 2, 512
START, END = "<s>", "</s>"
# The model ends its reply straight after this token, and after no other.
LAST_WORD = "~"
CORPUS = "the quick brown fox jumps over the lazy dog while a meter counts the joules of every token"


def make_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=[START, END], initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([CORPUS], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single=f"{START} $A", special_tokens=[(START, 0)])
    return tokenizer


def make_weights(tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)
    size = tokenizer.get_vocab_size()
    weights = {"wte.weight": random.normal(0, 1, (size, WIDTH)), "wpe.weight": random.normal(0, 1, (CONTEXT, WIDTH))}
    linear = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for layer in range(LAYERS):
        for name, (rows, columns) in linear.items():
            weights[f"h.{layer}.{name}.weight"] = random.normal(0, 0.02, (rows * WIDTH, columns * WIDTH))
            weights[f"h.{layer}.{name}.bias"] = np.zeros(columns * WIDTH)
    for name in ["ln_f", *(f"h.{layer}.ln_{n}" for layer in range(LAYERS) for n in (1, 2))]:
        weights[f"{name}.weight"], weights[f"{name}.bias"] = np.ones(WIDTH), np.zeros(WIDTH)

    # After the last norm, dimension 0 is near 5.5 for LAST_WORD and near 0 for the rest, and
    # dimension 1 is always 1. The end token's score is far above or far below all others.
    head = random.normal(0, 0.3, (size, WIDTH))
    last_word, end = tokenizer.token_to_id(LAST_WORD), tokenizer.token_to_id(END)
    weights["wte.weight"][:, 0] = weights["wpe.weight"][:, 0] = 0
    weights["wte.weight"][last_word, 0] = 100
    weights["ln_f.weight"][1], weights["ln_f.bias"][1] = 0, 1
    head[[end, last_word]] = 0
    head[end, :2] = 40, -120
    head[last_word, 1] = -120
    named = {f"transformer.{name}": values for name, values in weights.items()} | {"lm_head.weight": head}
    return {name: values.astype(np.float32) for name, values in named.items()}


def main(folder: Path) -> None:
    tokenizer = make_tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(make_weights(tokenizer), str(folder / "model.safetensors"), metadata={"format": "pt"})
    config = {
        "model_type": "gpt2",
        "architectures": ["GPT2LMHeadModel"],
        "vocab_size": tokenizer.get_vocab_size(),
        "n_positions": CONTEXT,
        "n_embd": WIDTH,
        "n_layer": LAYERS,
        "n_head": 2,
        "tie_word_embeddings": False,
        "bos_token_id": tokenizer.token_to_id(START),
        "eos_token_id": tokenizer.token_to_id(END),
    }
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer_config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": START, "eos_token": END}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
