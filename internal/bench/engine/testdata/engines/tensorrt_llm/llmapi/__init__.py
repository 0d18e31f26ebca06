from dataclasses import dataclass
from enum import Enum


class QuantAlgo(Enum):
    FP8 = "FP8"


@dataclass
class GuidedDecodingParams:
    regex: str
