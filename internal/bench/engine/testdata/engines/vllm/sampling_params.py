"""It lacks RepetitionDetectionParams, as older releases do."""

from dataclasses import dataclass


@dataclass
class StructuredOutputsParams:
    regex: str
