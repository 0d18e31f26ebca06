"""The hardware check's last step: one Transformers experiment, repeated, on a model with random weights."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import Any

from random_model import CANNOT_IMPORT

BATCH, REPLY_TOKENS = 16, 64
LABEL = "Transformers".ljust(20)


def write_study(out: Path, model: Path, runs: int, seconds: float) -> Path:
    # A batch of these replies is taken to cost a card about a third of a second.
    count = BATCH * max(1, round(seconds))
    prompts = out / "prompts.txt"
    prompts.write_text("".join(f"{n:06d} {'the meter counts the joules ' * 4}\n" for n in range(count + BATCH)))
    study = {
        "study_name": "transformers",
        "serving_mode": "offline",
        "engine": "transformers",
        "runners": {"transformers": "process"},
        "task": {"model": str(model), "max_output_tokens": REPLY_TOKENS, "dataset": {"source": str(prompts), "n_prompts": count}},
        "transformers": {"llem_execution": {"batch_size": BATCH}},
        "measurement": {"baseline": {"enabled": False}},
        "offline": {"warmup": {"n_prompts": BATCH, "thermal_floor_seconds": 0}},
        "study_execution": {"n_cycles": runs, "experiment_gap_seconds": 0, "cycle_gap_seconds": 0, "max_consecutive_failures": 1},
    }
    path = out / "transformers.yaml"
    path.write_text(json.dumps(study, indent=2))
    return path


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def check_model(wattmark: str, out: Path, uuid: str, visible: str, runs: int, seconds: float) -> list[str]:
    """Print the spread of the runs, or why there are none, and return what is wrong."""
    python, model = os.environ.get("WATTMARK_PYTHON") or "python3", out / "model"
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": visible, "HF_HUB_OFFLINE": "1"}
    build = [python, "-B", str(Path(__file__).with_name("random_model.py")), str(model)]
    try:
        built = subprocess.run(build, env=environment, capture_output=True, text=True, check=False)
    except OSError as error:
        return [f"{python} cannot be started ({error.strerror}); correct WATTMARK_PYTHON"]
    if built.returncode == CANNOT_IMPORT:
        print(f"{LABEL}skipped: {python} cannot import torch and transformers ({last_line(built.stdout)});")
        print(f"{'':<20}name a Python that can in WATTMARK_PYTHON")
        return []
    if built.returncode != 0:
        return [f"the model could not be made: {last_line(built.stderr)}"]

    # A MIG slice is chosen by the variable alone, and its card is then counted.
    chosen = ["--gpus", uuid] if visible == uuid else []
    on_cpu = last_line(built.stdout) != "cuda"
    if on_cpu:  # the card alone would give no figure
        chosen += ["--sensor", "auto,cpu-model"]
    command = [wattmark, "run", str(write_study(out, model, runs, seconds)), "--json", "-q", "-o", str(out), *chosen]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return [f"the Transformers experiment failed: {last_line(done.stderr)}"]
    study = json.loads(done.stdout)
    results = [json.loads(Path(study["dir"], run["dir"], "result.json").read_text()) for run in study["runs"]]
    figures: list[dict[str, Any]] = [r["energy"]["j_per_output_token"] for r in results]
    if unknown := [f["reason"] for f in figures if f["value"] is None]:
        return [f"a Transformers run has no figure: {unknown[0]}"]

    each, lengths = [f["value"] for f in figures], [r["window"]["seconds"] for r in results]
    own = statistics.mean((f["high"] - f["low"]) / 2 / f["value"] for f in figures)
    print(f"{LABEL}{runs} runs of {results[0]['requests']['output_tokens']} output tokens in {statistics.mean(lengths):.1f} s")
    print(f"  J a token         {', '.join(f'{value:.4g}' for value in each)}")
    print(f"  spread            {spread(each):.1f} %; a run's own half-width is {100 * own:.1f} %")
    print(f"  spread in time    {spread(lengths):.1f} %")
    if on_cpu:
        print("warning             torch cannot use the card: a tiny model ran on the CPU, so those joules are partly modelled")
    return []


def spread(values: list[float]) -> float:
    """Return the standard deviation, in percent of the mean."""
    return 100 * statistics.stdev(values) / statistics.mean(values)
