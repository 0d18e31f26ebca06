"""What the tests against other tools share. The wattmark under test is the one on PATH."""

from __future__ import annotations

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any


def wattmark(*args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["wattmark", *args], capture_output=True, text=True, check=False)


def output_of(*args: str) -> str:
    finished = wattmark(*args)
    if finished.returncode != 0:
        raise AssertionError(f"wattmark {' '.join(args)}: {finished.stderr}")
    return finished.stdout


def flatten(document: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


class InAFolder(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)
