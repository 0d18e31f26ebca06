"""Describes each WAV file on standard input, one a line in base64, as Python's wave module reads it."""

import base64
import io
import json
import math
import sys
import wave

for line in sys.stdin:
    with wave.open(io.BytesIO(base64.b64decode(line.strip(), validate=True))) as sound:
        channels, width, hertz = sound.getparams()[:3]
        data = sound.readframes(sound.getnframes())
    samples = [int.from_bytes(data[i : i + width], "little", signed=width > 1) for i in range(0, len(data), width)]
    silence = 128 if width == 1 else 0
    loudness = math.sqrt(sum((s - silence) ** 2 for s in samples) / len(samples)) / 2 ** (8 * width - 1)
    seconds = len(samples) / channels / hertz
    print(json.dumps({"channels": channels, "bits": 8 * width, "hertz": hertz, "seconds": seconds, "loudness": loudness}))
