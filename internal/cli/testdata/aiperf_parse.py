"""Prints the installed AIPerf's flags of profile, and what it makes of the command lines on stdin.

It only parses them, and sends nothing.
"""

import json
import sys
from typing import Any

from aiperf.cli_commands.profile import app
from aiperf.config.flags.resolver import resolve_config
from aiperf.config.loader import build_benchmark_plan


def flags() -> list[dict[str, Any]]:
    found = []
    for argument in app.assemble_argument_collection(parse_docstring=False):
        if argument.parse and not argument.children:
            found.append({"names": list(argument.parameter.name)})
            found.extend({"names": [name]} for name in argument.negatives)
    return found


def plan_of(line: list[str]) -> dict[str, Any]:
    _, bound, _ = app.parse_args(line, exit_on_error=False, print_error=False)
    plan = build_benchmark_plan(resolve_config(bound.arguments["cli_config"], None))
    points = []
    for config, variation in zip(plan.configs, plan.variations, strict=True):
        point = config.model_dump(mode="json", exclude_none=True)
        point["phases"] = {phase["name"]: phase for phase in point["phases"]}
        point["folder"] = variation.dir_name if plan.is_sweep else ""
        points.append(point)
    return {"runs": plan.trials, "points": points}


json.dump({"flags": flags(), "plans": [plan_of(line) for line in json.load(sys.stdin)]}, sys.stdout)
