"""Holds the Python package to gpuest, on the simulated card and server in SIMULATOR_URL."""

from __future__ import annotations

import inspect
import os
import re
import subprocess
import sys
from importlib.metadata import metadata
from pathlib import Path

import gpuest
import requests
import wattmark
from common import InAFolder
from gpuest.energy import GPUVendor

URL = os.environ["SIMULATOR_URL"]


class SimulatedCard(GPUVendor):
    def get_gpu_accumulation(self) -> float:
        return requests.get(URL + "/sim/truth").json()["energy_j"]


def generate() -> int:
    body = {"model": "sim", "prompt": "Go on.", "stream": False, "options": {"num_predict": 60}}
    reply = requests.post(URL + "/api/generate", json=body).json()
    return reply["prompt_eval_count"] + reply["eval_count"]


class Calls(InAFolder):
    def test_the_arguments_have_the_same_names_order_and_defaults(self) -> None:
        own_defaults = {"profile_path", "confidence"}
        for method in ("__init__", "record_idle", "record", "estimate"):
            theirs = list(inspect.signature(getattr(gpuest.Energy, method)).parameters.values())
            ours = list(inspect.signature(getattr(wattmark.Energy, method)).parameters.values())[: len(theirs)]
            with self.subTest(method):
                self.assertEqual([(p.name, p.kind) for p in ours], [(p.name, p.kind) for p in theirs])
                self.assertLessEqual({p.name for p, q in zip(ours, theirs) if p.default != q.default}, own_defaults)

    def test_what_is_not_there_is_refused_with_the_fix(self) -> None:
        with self.assertRaisesRegex(TypeError, "sensors="):
            wattmark.Energy("ours.toml", SimulatedCard())
        ours = self.enterContext(wattmark.Energy())
        theirs = gpuest.Energy(vendor=SimulatedCard())
        for name in set(dir(theirs)) - set(dir(ours)):
            if not name.startswith("_"):
                with self.subTest(name), self.assertRaisesRegex(AttributeError, f"gpuest's {name} .*; "):
                    getattr(ours, name)

    def test_both_estimate_alike_and_its_file_is_left_alone(self) -> None:
        theirs = gpuest.Energy(vendor=SimulatedCard())
        ours = self.enterContext(wattmark.Energy())
        for energy in (theirs, ours):
            energy.record_idle(1.0, 1, 1)
            energy.record("chat", generate, 6, 1)
        size = generate()
        _, their_joules, _ = theirs.estimate("chat", size)
        _, our_joules, _ = ours.estimate("chat", size)
        print(f"gpuest estimates {their_joules:.1f} J, and wattmark {our_joules:.1f} J")
        self.assertAlmostEqual(our_joules / their_joules, 1, delta=0.15)

        written = theirs.profile_path.read_bytes()
        with self.assertRaisesRegex(wattmark.Error, "give another file"), wattmark.Energy(theirs.profile_path) as misdirected:
            misdirected.record_idle(1.0, 1, 1)
        self.assertEqual(theirs.profile_path.read_bytes(), written)

    def test_the_scripts_of_its_readme_run_with_the_import_changed(self) -> None:
        scripts = re.findall(r"```python\n(.*?)```", metadata("gpuest").get_payload(), re.DOTALL)
        self.assertEqual(len(scripts), 3)
        changes = {
            "from gpuest": "from wattmark",
            "http://localhost:11434": URL,
            "llama3.2:latest": "sim",
            "intervals=5.0, batches=10, repetitions_per_batch=10": "intervals=1.0, batches=1, repetitions_per_batch=1",
            "batches=5, repetitions_per_batch=5": "batches=3, repetitions_per_batch=1",
        }
        printed = ""
        for script in scripts:
            for written, ours in changes.items():
                script = script.replace(written, ours)
            self.assertNotIn("localhost", script)
            Path("step.py").write_text(script)
            printed += subprocess.run([sys.executable, "-B", "step.py"], stdout=subprocess.PIPE, text=True, check=True).stdout
        self.assertRegex(printed, r"Energy cost for Simulated .* estimated [-\d.]+ to [\d.]+ Joule")
