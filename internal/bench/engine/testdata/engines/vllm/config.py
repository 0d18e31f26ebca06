from dataclasses import dataclass


@dataclass
class ReasoningConfig:
    reasoning_parser: str = ""


@dataclass
class AttentionConfig:
    backend: str = ""
