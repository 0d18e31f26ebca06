"""Holds wattmark's reading of a command line to that of GenAI-Perf's own parser.

GenAI-Perf only parses. wattmark runs against the server in SERVER_URL, and the settings in its export are compared.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any
from unittest import mock

import yaml
from common import InAFolder, flatten, output_of, wattmark
from genai_perf import parser
from genai_perf.config.generate.perf_analyzer_config import PerfAnalyzerConfig
from genai_perf.config.generate.search_parameters import SearchParameters
from genai_perf.config.generate.sweep_objective_generator import SweepObjectiveGenerator
from genai_perf.config.input.config_command import ConfigCommand
from genai_perf.config.input.create_config import CreateConfig

URL = os.environ["SERVER_URL"]
EXPORTERS = os.environ["EXPORTERS"].split()
OUR_OWN = ["--sensor", "none", "--quiet"]
IMAGES = "--endpoint-type multimodal --image-width-mean 8 --image-height-mean 9"
AUDIO = "--endpoint-type multimodal --audio-length-mean 0.1"

# Each follows profile -m vllm -u URL, and --endpoint-type chat unless it names a type.
LINES = [
    "",
    "-m one org/two --model-selection-strategy random",
    "--model one two --model-selection-strategy round_robin",
    f"--url {URL} --endpoint /v1/chat/completions --streaming -v",
    f"--server-metrics-url {EXPORTERS[0]} --verbose",
    f"--server-metrics-urls {EXPORTERS[0]} {EXPORTERS[1]}",
    "--concurrency 7",
    "--concurrency 3 --request-count 4 --warmup-request-count 2",
    "--request-rate 200 --num-requests 3 --num-warmup-requests 1",
    "--request-rate 150.5",
    "--measurement-interval 50 --stability-percentage 900",
    "-p 50 -s 900.5",
    "--fixed-schedule True --input-file payload:trace.jsonl",
    "--input-file payload:trace.jsonl",
    "--input-file prompts.jsonl --num-dataset-entries 2",
    "--input-file synthetic:a,b --num-prompts 3",
    "--isl 20 --osl 5 --random-seed 7",
    "--synthetic-input-tokens-mean 30 --synthetic-input-tokens-stddev 2 --output-tokens-mean 6 --output-tokens-stddev 1",
    "--num-prefix-prompts 2 --prefix-prompt-length 10",
    """--extra-inputs temperature:0.5 --extra-inputs ignore_eos:true --extra-inputs '{"max_tokens": 3}'""",
    "--header Accept-Language:en -H Cache-Control:no-store",
    "--streaming --goodput request_latency:500 time_to_first_token:100.5",
    "-g request_latency:500",
    "--num-sessions 2 --session-concurrency 2 --session-turns-mean 2 --session-turns-stddev 1",
    "--num-sessions 2 --session-concurrency 1 --session-turn-delay-mean 5 --session-turn-delay-stddev 1",
    "--input-file payload:sessions.jsonl --session-concurrency 1 --session-delay-ratio 0.5",
    "--artifact-dir elsewhere --profile-export-file mine.json --generate-plots",
    "--tokenizer tokenizer --tokenizer-revision main --tokenizer-trust-remote-code",
    "--endpoint-type completions --batch-size-text 2",
    "--endpoint-type embeddings --batch-size 3",
    "--endpoint-type rankings -b 2",
    "--endpoint-type huggingface_generate",
    "--endpoint-type generate",
    "--endpoint-type image_retrieval",
    "--endpoint-type nvclip",
    "--endpoint-type vision",
    f"{IMAGES} --image-width-stddev 1 --image-height-stddev 2 --image-format jpeg --batch-size-image 2",
    f"{IMAGES} --image-format png",
    f"{AUDIO} --audio-length-stddev 0.01 --audio-format wav --audio-num-channels 2 --batch-size-audio 2",
    f"{AUDIO} --audio-depths 16 24 --audio-sample-rates 16 48 --audio-num-channels 1",
]
# Each follows analyze and the same.
SWEEPS = [
    "--sweep-type concurrency --sweep-range 1:4 --enable-checkpointing --checkpoint-dir kept",
    "--sweep-type request_rate --sweep-range 128:512",
    "--sweep-type input_sequence_length --sweep-range 10:40",
    "--sweep-type num_dataset_entries --sweep-range 2:4",
]
# Its parser takes these, but 0.0.16 then sweeps its default range, or fails. Each has the points that it asks for.
MISREAD_SWEEPS = {
    "--sweep-type concurrency --sweep-list 1,3": {"concurrency1", "concurrency3"},
    "--sweep-type request_rate --sweep-range 100:300:200": {"request_rate100", "request_rate300"},
    "--sweep-type batch_size --sweep-range 1:2 --endpoint-type embeddings": {"runtime_batch_size1", "runtime_batch_size2"},
}
# Each with what the refusal must name.
REFUSED = {
    "--endpoint-type template": "--extra-inputs",
    "--endpoint-type dynamic_grpc": "kserve",
    "--endpoint-type tensorrtllm_engine": "kserve",
    "--grpc-method a.B/C": "kserve",
    f"{AUDIO} --audio-format mp3": "wav",
    "--enable-checkpointing": "analyze",
    "--concurrency 2 --concurrency 3": "drop one",
}
# These need gRPC, so they are not compared here.
OF_TRITON = ["--endpoint-type kserve --backend vllm --output-tokens-mean-deterministic", "--backend tensorrtllm"]
# The parts of its config that no file may set.
INFERRED = {
    "subcommand",
    "service_kind",
    "output_format",
    "prompt_source",
    "synthetic_files",
    "payload_file",
    "_enable_debug_logging",
}


def actions(subcommand: str) -> list[argparse.Action]:
    (subparsers,) = (action for action in parser.init_parsers()._actions if isinstance(action, argparse._SubParsersAction))
    return [action for action in subparsers.choices[subcommand]._actions if action.dest != "help"]


def command(subcommand: str, line: str) -> list[str]:
    words = shlex.split(line)
    for spellings, value in ((("-m", "--model"), "vllm"), (("-u", "--url"), URL), (("--endpoint-type",), "chat")):
        if not set(spellings) & set(words):
            words = [spellings[0], value, *words]
    return [subcommand, *words]


def their_config(words: list[str]) -> ConfigCommand:
    with mock.patch("sys.argv", ["genai-perf", *words]):
        return CreateConfig.create(*parser.parse_args())


def set_by_user(section: Any) -> dict[str, Any]:
    """A config file that says what the command line did."""
    shown = section.to_json_dict()
    given = {name: shown[name] for name, field in section._fields.items() if field.is_set_by_user and name not in INFERRED}
    if "model_names" in given:
        given.pop("verbose", None)  # a flag, and no key of the file
    inner = {name: set_by_user(child) for name, child in section._children.items()}
    return {**given, **{name: settings for name, settings in inner.items() if settings}}


class WithFiles(InAFolder):
    def setUp(self) -> None:
        super().setUp()
        Path("prompts.jsonl").write_text('{"text": "one"}\n{"text": "two"}\n')
        Path("trace.jsonl").write_text('{"timestamp": 0, "text": "one"}\n{"timestamp": 10, "text": "two"}\n')
        Path("sessions.jsonl").write_text('{"session_id": "a", "delay": 10, "text": "one"}\n{"session_id": "a", "text": "two"}\n')
        model = {"type": "BPE", "unk_token": "?", "vocab": {"?": 0}, "merges": [], "fuse_unk": True}
        Path("tokenizer").mkdir()
        Path("tokenizer/tokenizer.json").write_text(json.dumps({"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}}))

    def compare(self, words: list[str]) -> None:
        config = their_config(words)
        shutil.rmtree(config.output.artifact_directory, ignore_errors=True)
        # With no sensor, an exporter is refused.
        output_of(*words, *(["--baseline", "0"] if config.endpoint.get_field("server_metrics_urls").is_set_by_user else OUR_OWN))
        export = PerfAnalyzerConfig(config).get_profile_export_file()
        ours = flatten(json.loads(export.with_name(export.stem + "_genai_perf.json").read_text())["input_config"])
        theirs = flatten(config.to_json_dict())
        if theirs["input.header"]:
            theirs["input.header"] = [header.split(":")[0] + ":REDACTED" for header in theirs["input.header"]]
        # Our export has what these came to, where theirs has only what was given.
        if not config.input.get_field("random_seed").is_set_by_user:
            del ours["input.random_seed"], theirs["input.random_seed"]
        if not theirs["perf_analyzer.measurement.num"]:
            del ours["perf_analyzer.measurement.num"], theirs["perf_analyzer.measurement.num"]
        self.assertEqual({key: (ours.get(key), theirs.get(key)) for key in ours | theirs if ours.get(key) != theirs.get(key)}, {})


class Flags(WithFiles):
    def test_each_spelling_and_choice_has_a_case(self) -> None:
        lines = [" ".join(command("", line)) + " " for line in [*LINES, *SWEEPS, *MISREAD_SWEEPS, *REFUSED, *OF_TRITON]]
        for action in actions("analyze"):
            choices = [f"{action.option_strings[0]} {choice}" for choice in action.choices or ()]
            for words in [*action.option_strings, *choices]:
                with self.subTest(words):
                    self.assertTrue(any(f" {words} " in line for line in lines))

    def test_a_line_gives_the_same_settings_in_the_same_folder(self) -> None:
        for line in LINES:
            with self.subTest(line):
                self.compare(command("profile", line))

    def test_a_sweep_has_the_same_points(self) -> None:
        for line in SWEEPS:
            with self.subTest(line):
                shutil.rmtree("artifacts", ignore_errors=True)
                config = their_config(command("analyze", line))
                points = SweepObjectiveGenerator(config, {"vllm": SearchParameters(config)}).get_objectives()
                theirs = {PerfAnalyzerConfig(config, point).get_artifact_directory() for point in points}
                output_of(*command("analyze", line), *OUR_OWN)
                self.assertEqual({path for path in Path("artifacts").iterdir() if path.is_dir()}, theirs)

    def test_a_sweep_that_it_misreads_has_the_points_asked_for(self) -> None:
        for line, points in MISREAD_SWEEPS.items():
            with self.subTest(line):
                shutil.rmtree("artifacts", ignore_errors=True)
                output_of(*command("analyze", line), *OUR_OWN)
                self.assertEqual({path.name.split("-")[-1] for path in Path("artifacts").iterdir() if path.is_dir()}, points)

    def test_what_cannot_be_honoured_is_refused_with_the_fix(self) -> None:
        for line, fix in REFUSED.items():
            with self.subTest(line):
                their_config(command("profile", line))
                refusal = wattmark(*command("profile", line), *OUR_OWN)
                self.assertEqual(refusal.returncode, 2)
                self.assertIn(fix, refusal.stderr)

    def test_the_defaults_in_our_help_are_theirs(self) -> None:
        defaults = re.findall(r"^ +(?:-\w, )?(--[\w-]+) .*\(default ([\w.]+)\)$", output_of("profile", "--help"), re.MULTILINE)
        known = {spelling for action in actions("profile") for spelling in action.option_strings}
        shared = [(flag, value) for flag, value in defaults if flag in known]
        self.assertGreater(len(shared), 15)
        plain = ["profile", "-m", "vllm"]
        for flag, value in shared:
            if flag != "--session-concurrency":  # it has none there, and takes the place of --concurrency
                with self.subTest(flag):
                    given = flatten(their_config([*plain, flag, value]).to_json_dict())
                    self.assertEqual(given, flatten(their_config(plain).to_json_dict()))


class ConfigFile(WithFiles):
    def test_a_file_gives_the_same_settings_in_the_same_folder(self) -> None:
        for line in LINES:
            with self.subTest(line):
                settings = set_by_user(their_config(command("profile", line)))
                if "--tokenizer" not in line:  # it has filled in the model's name
                    del settings["tokenizer"]
                # A whole rate is written as people write it. From 200.0, its folder would have the .0 and ours not.
                Path("config.yaml").write_text(yaml.safe_dump(settings).replace("request_rate: 200.0", "request_rate: 200"))
                self.compare(["config", "-f", "config.yaml"])

    def test_their_template_runs_under_flags(self) -> None:
        template = ConfigCommand(skip_inferencing_and_checking=True).make_template()
        Path("config.yaml").write_text(template.replace("model_names:", "model_names: vllm"))
        output_of("config", "-f", "config.yaml", "--override-config", *command("", "--concurrency 2")[1:], *OUR_OWN)
        self.assertTrue(Path("artifacts/vllm-openai-chat-concurrency2/profile_export_genai_perf.json").exists())
