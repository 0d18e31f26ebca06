"""Usage: reference_tokenizer.py TOKENIZER_JSON [KIND PROMPTS_JSONL]

Given a kind, first trains TOKENIZER_JSON. Then answers each line of standard input,
a JSON list of texts, with the list of their token counts.
"""

import json
import struct
import sys

from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD, SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = rf"{CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}"
GPT4O = (
    rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTION}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
)
QWEN = LLAMA3.replace("{1,3}", "")
TEKKEN = GPT4O.replace(CONTRACTION + "?", "").replace("{1,3}", "")
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|" + SPACES,
]
# A wrong split changes a count only if some merge would have crossed it, so the
# vocabulary is trained with few splits, and on these as well as on prose.
AWKWARD = (
    "I'M he'S we'LL don't they'RE 1234567 3.14 ٣٤٥ 中文字 かなカナ é e\u0301 😀😀 a\r\n\r\n  \t\tb\n\n    c!!!\n/ camelCase ?! "
)


def bytes_after(*patterns: str, behavior: str = "isolated", invert: bool = False) -> pre.PreTokenizer:
    splits = [pre.Split(Regex(p), behavior, invert) for p in patterns]
    return pre.Sequence([*splits, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def chars_map(table: dict[str, str]) -> bytes:
    """Compiles SentencePiece's double array, wastefully: each node has a block of 256 units."""
    units, blocks, texts = {0: 256 << 10}, {b"": 256}, b""
    for key, text in table.items():
        raw = key.encode()
        for i, byte in enumerate(raw):
            block = blocks.setdefault(raw[: i + 1], 256 * (len(blocks) + 1))
            at = blocks[raw[:i]] ^ byte
            units[at] = units.get(at, 0) | (at ^ block) << 10 | (i == len(raw) - 1) << 8 | byte
        units[blocks[raw]] = 1 << 31 | len(texts)
        texts += text.encode() + b"\0"
    size = 256 * (len(blocks) + 1)
    return struct.pack(f"<{size + 1}I", 4 * size, *(units.get(i, 0) for i in range(size))) + texts


MARKS = norm.Replace(" ", "▁")
T5 = norm.Precompiled(chars_map({"\r": " ", "\n": " ", "\t": " ", "\u200b": "", "ﬁ": "fi", "e\u0301": "é", "Ａ": "the"}))
FALCON = [pre.Punctuation("contiguous"), pre.ByteLevel(False), pre.Digits(False), pre.Split(Regex("[0-9][0-9][0-9]"), "isolated")]
BLOOM = r" ?[^(\s|[.,!?…。，、।۔،])]+"
FALLBACK = {"byte_fallback": True, "fuse_unk": True}
# kind: model, normalizer, pre-tokenizer, the model's options
KINDS = {
    "byte-level": ("bytes", None, bytes_after(LLAMA3), {"ignore_merges": True}),
    "gpt2": ("bytes", None, pre.ByteLevel(False), {}),
    "qwen": ("bytes", norm.NFC(), bytes_after(QWEN), {}),
    "tekken": ("bytes", None, bytes_after(TEKKEN), {"ignore_merges": True}),
    "gpt4o": ("bytes", None, bytes_after(GPT4O, behavior="removed", invert=True), {}),
    "deepseek": ("bytes", None, bytes_after(*DEEPSEEK), {}),
    "digits": ("bytes", norm.NFKC(), pre.Sequence([pre.Digits(True), pre.ByteLevel(True)]), {}),
    "falcon": ("bytes", None, pre.Sequence(FALCON), {}),
    "bloom": ("bytes", norm.Strip(), bytes_after(BLOOM, behavior="merged_with_previous"), {}),
    "sentencepiece": ("bpe", norm.Sequence([norm.Prepend("▁"), MARKS]), None, FALLBACK),
    "gemma": ("bpe", MARKS, pre.Split(" ", "merged_with_previous"), FALLBACK),
    "metaspace-first": ("bpe", None, pre.Metaspace(prepend_scheme="first", split=False), FALLBACK),
    "metaspace-always": ("bpe", None, pre.Metaspace(prepend_scheme="always"), {"fuse_unk": True}),
    "metaspace-never": ("bpe", None, pre.Metaspace(prepend_scheme="never"), {}),
    "whitespace": ("bpe", norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Lowercase()]), pre.Whitespace(), {}),
    "unigram": ("unigram", norm.Sequence([T5, norm.Replace(Regex(" {2,}"), " ")]), pre.Metaspace(), {}),
    "unigram-bytes": ("unigram", None, pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()]), {"byte_fallback": True}),
    "wordpiece": ("wordpiece", norm.BertNormalizer(), pre.BertPreTokenizer(), {}),
}


def train(kind: str, prompts: list[str]) -> Tokenizer:
    family, normalizer, pre_tokenizer, options = KINDS[kind]
    common = {"vocab_size": 1200, "special_tokens": ["<unk>"], "show_progress": False}
    if family == "unigram":
        tokenizer, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(unk_token="<unk>", **common)
        tokenizer.pre_tokenizer = pre.Metaspace()
    elif family == "wordpiece":
        tokenizer, trainer = Tokenizer(models.WordPiece(unk_token="<unk>")), trainers.WordPieceTrainer(**common)
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    elif family == "bytes":
        tokenizer, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer(initial_alphabet=pre.ByteLevel.alphabet(), **common)
        tokenizer.pre_tokenizer = bytes_after(r"\s*\S+\s?")
    else:
        tokenizer, trainer = Tokenizer(models.BPE(unk_token="<unk>")), trainers.BpeTrainer(**common)
        tokenizer.normalizer, tokenizer.pre_tokenizer = MARKS, pre.Split(Regex(r"(?:the▁)?▁*[^▁]+"), "isolated")
    tokenizer.train_from_iterator(prompts + [AWKWARD] * 8, trainer)

    file = json.loads(tokenizer.to_str())
    model = file["model"] | options
    extra = [f"<0x{b:02X}>" for b in range(256)] if options.get("byte_fallback") else []
    extra += ["Ġunmerged"] if family == "bytes" else []  # only ignore_merges finds it
    if family == "unigram":
        model["vocab"] += [[token, 0.0] for token in extra]
    else:
        model["vocab"] |= {token: i for i, token in enumerate(extra, len(model["vocab"]))}
    tokenizer = Tokenizer.from_str(json.dumps(file | {"model": model}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.add_special_tokens(["<s>", "</s>", "<s>>", AddedToken("<left>", lstrip=True), AddedToken("<right>", rstrip=True)])
    tokenizer.add_tokens([AddedToken("solo", single_word=True, normalized=False), AddedToken("Café", normalized=True)])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", tokenizer.token_to_id("<s>"))])
    return tokenizer


def main() -> None:
    path = sys.argv[1]
    if len(sys.argv) > 2:
        with open(sys.argv[3], encoding="utf-8") as lines:
            prompts = [json.loads(line).get("prompt", "")[:1000] for line in list(lines)[::50]]
        train(sys.argv[2], prompts).save(path)
    tokenizer = Tokenizer.from_file(path)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    for line in sys.stdin.buffer:
        encodings = tokenizer.encode_batch_fast(json.loads(line), add_special_tokens=False)
        print(json.dumps([len(e) for e in encodings]), flush=True)


if __name__ == "__main__":
    main()
