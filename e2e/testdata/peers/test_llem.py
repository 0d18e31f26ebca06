"""Holds wattmark's reading of a file to that of LLenergyMeasure's own loader, which starts nothing."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.main
import yaml
from common import InAFolder, flatten, output_of, wattmark
from llenergymeasure.api import load_study
from llenergymeasure.cli import app
from llenergymeasure.cli._study_defaults import study_cli_overrides_for_file
from llenergymeasure.config._dict_utils import deep_merge
from llenergymeasure.config.models import ExecutionConfig, ExperimentConfig, OutputConfig
from llenergymeasure.config.scaffold import all_engine_names, render_study_scaffold
from llenergymeasure.study.library_resolution import resolve_library_effective
from llenergymeasure.utils.exceptions import ConfigError
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

REFUSED = (ConfigError, ValidationError, TypeError, AttributeError)
CORNERS = Path(__file__).with_name("llem_corners.yaml")
OTHER_DEFAULTS = {
    # Its command line puts these two over those of its model.
    "study_execution.n_cycles": 3,
    "study_execution.experiment_order": "shuffle",
    # The migration guide lists this one.
    "study_execution.stdout_silence_timeout_seconds": 0,
}


@dataclass
class Plan:
    experiments: list[str]
    cycles: int
    merged: int
    skipped: int


def describe(experiment: ExperimentConfig) -> str:
    """The settings that are not defaults, and have an effect."""
    (resolved,) = resolve_library_effective([experiment]).canonical_configs
    settings = flatten(resolved.model_dump(mode="json", exclude_defaults=True))
    for section in ("measurement.baseline.", "offline.warmup."):
        if settings.get(section + "enabled") is False:
            settings = {key: value for key, value in settings.items() if not key.startswith(section) or value is False}
    if "measurement.measurement_methodology" not in settings:
        settings.pop("measurement.measurement_window", None)
        settings.pop("measurement.warmup_discard_seconds", None)
    if "server.traffic.arrival" not in settings:
        settings.pop("server.traffic.burstiness", None)
    # It rounds a range's values to ten digits, and 1.0 is 1 in our JSON.
    return json.dumps({key: f"{v:.9g}" if type(v) in (int, float) else v for key, v in settings.items()}, sort_keys=True)


def their_plan(path: Path) -> Plan:
    """As `llem run` does, it gives a study three cycles by default, and one experiment one."""
    is_study = yaml.safe_load(path.read_text()).keys() & {"sweep", "experiments"}
    study = load_study(path, study_cli_overrides_for_file(path) if is_study else None)
    cycles = study.study_execution.n_cycles
    runs = sorted(describe(experiment) for experiment in study.experiments)
    merged = len(study.declared_resolved_config_hashes) - len(runs) // cycles
    return Plan(runs[::cycles], cycles, merged, len(study.skipped_configs))


def our_plan(path: Path) -> Plan:
    plan = json.loads(output_of("study", "plan", str(path), "--json"))
    experiments = []
    for experiment in plan["experiments"]:
        settings = {name: value for name, value in experiment["config"].items() if name not in ("runners", "images")}
        experiments.append(describe(ExperimentConfig(**settings)))
    assert len(plan["runs"]) == len(experiments) * plan["cycles"]
    return Plan(sorted(experiments), plan["cycles"], plan["merged"], len(plan["skipped"]))


def source_archive(into: Path) -> Path:
    name = f"llenergymeasure=={version('llenergymeasure')}"
    download = ["download", "--quiet", "--no-deps", "--no-build-isolation", "--no-binary", "llenergymeasure", "--dest", str(into)]
    subprocess.run([sys.executable, "-m", "pip", *download, name], check=True)
    with tarfile.open(next(into.glob("*.tar.gz"))) as archive:
        archive.extractall(into, filter="data")
    return next(path for path in into.iterdir() if path.is_dir())


def completed(fragment: dict[str, Any]) -> dict[str, Any]:
    """A part of a file, with what it takes for granted."""
    engines = [name for name in all_engine_names() if name in fragment]
    mode = "server" if "server" in fragment else "offline"
    assumed: dict[str, Any] = {"serving_mode": mode, "task": {"model": "gpt2"}}
    if engines or mode == "server":
        assumed["engine"] = [*engines, "vllm"][0]
    return deep_merge(assumed, fragment)


def documented(source: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for page in sorted(source.rglob("*.md*")):
        for number, block in enumerate(re.findall(r"```yaml[^\n]*\n(.*?)```", page.read_text(), re.DOTALL), 1):
            try:
                fragment = yaml.safe_load(block)
            except yaml.YAMLError:
                continue
            if isinstance(fragment, dict):
                yield f"{page.relative_to(source)}, block {number}", completed(fragment)


def fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every key of a model but the engines' own arguments, which are passed on."""
    for name, field in model.model_fields.items():
        inner = [kind for kind in (field.annotation, *get_args(field.annotation)) if hasattr(kind, "model_fields")]
        if inner and not name.endswith("_params"):
            yield from fields(inner[0], f"{prefix}{name}.")
        else:
            yield prefix + name, field


def choices(field: FieldInfo) -> set[str]:
    kinds = (field.annotation, *get_args(field.annotation))
    return {choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)}


def commands(command: Any, words: list[str]) -> Iterator[tuple[list[str], Any]]:
    if not hasattr(command, "commands"):
        yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, [*words, name])


def keys_of(schema: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for name, inner in schema["properties"].items():
        if "properties" in inner:
            yield from keys_of(inner, f"{prefix}{name}.")
        else:
            yield prefix + name, inner.get("anyOf", [inner])[0]


class Comparing(InAFolder):
    def write(self, document: dict[str, Any]) -> Path:
        path = self.folder / "study.yaml"
        path.write_text(yaml.safe_dump(document, sort_keys=False))
        return path

    def compare(self, name: str, path: Path) -> bool:
        """Reports whether LLenergyMeasure accepts the file."""
        try:
            theirs = their_plan(path)
        except REFUSED:
            return False
        with self.subTest(name):
            ours = our_plan(path)
            self.assertEqual(ours.experiments, theirs.experiments)
            self.assertEqual(ours, theirs)
        return True


class Examples(Comparing):
    def test_the_files_and_the_manual_of_its_source_archive(self) -> None:
        source = source_archive(self.folder)
        files = [*source.glob("configs/**/*.yaml"), *source.glob("tests/fixtures/*.yaml")]
        self.assertEqual(sum(self.compare(path.name, path) for path in files), 6)

        # wattmark looks for a dataset's file as it plans.
        Path("prompts.jsonl").write_text('{"prompt": "Hello"}\n')
        blocks = 0
        for name, document in documented(source):
            if str(flatten(document).get("task.dataset.source")).endswith(".jsonl"):
                document["task"]["dataset"]["source"] = "prompts.jsonl"
            blocks += self.compare(name, self.write(document))
        self.assertEqual(blocks, 52)

    def test_what_its_study_init_writes(self) -> None:
        for defaults in (False, True):
            path = Path("study.yaml")
            path.write_text(render_study_scaffold("gpt2", all_engine_names(), defaults=defaults))
            self.assertTrue(self.compare(f"defaults={defaults}", path))

    def test_the_shared_files(self) -> None:
        for path in Path(os.environ["SHARED_CONFIGS"]).glob("*.yaml"):
            self.assertTrue(self.compare(path.name, path), path.name)

    def test_the_corners_of_a_sweep(self) -> None:
        for name, fragment in yaml.safe_load(CORNERS.read_text()).items():
            self.assertTrue(self.compare(name, self.write(completed(fragment))), name)


class Surface(InAFolder):
    def test_each_key_is_there_with_its_default_and_its_choices(self) -> None:
        ours = dict(keys_of(json.loads(output_of("run", "--schema"))))
        theirs = [*fields(ExperimentConfig), *fields(ExecutionConfig, "study_execution."), *fields(OutputConfig, "output.")]
        self.assertGreater(len(theirs), 70)
        for key, field in theirs:
            with self.subTest(key):
                self.assertIn(key, ours)
                if not field.is_required() and field.default is not None:
                    self.assertEqual(ours[key].get("default"), OTHER_DEFAULTS.get(key, field.default))
                if "enum" in ours[key]:
                    self.assertLessEqual(choices(field), set(ours[key]["enum"]))

    def test_each_command_and_flag_is_known(self) -> None:
        for words, command in commands(typer.main.get_command(app), []):
            spellings = [spelling for option in command.params for spelling in option.opts if spelling.startswith("-")]
            if words == ["report-gaps"]:
                self.assertIn("not supported", wattmark(*words).stderr)
                continue
            for spelling in spellings:
                with self.subTest(" ".join([*words, spelling])):
                    # With --help the flags are parsed, and nothing is run.
                    output_of(*words, spelling, "1", "--help")
