"""Answer for the real SGLang, in JSON lines: first what it takes, then how it reads each command line of a server."""

import argparse
import json
import sys
from typing import Any

from sglang.srt.entrypoints.openai.protocol import CompletionRequest
from sglang.srt.sampling.sampling_params import SamplingParams
from sglang.srt.server_args import ServerArgs, prepare_server_args
from wattmark_sglang_switches import turn_off


def say(answer: Any) -> None:
    print(json.dumps(answer, default=str), flush=True)


parser = argparse.ArgumentParser()
ServerArgs.add_cli_args(parser)
destinations = {action.dest for action in parser._actions}
switches = [a.dest for a in parser._actions if isinstance(a, argparse._StoreTrueAction | argparse.BooleanOptionalAction)]
say({"switches": switches, "sampling": SamplingParams.__struct_fields__, "fields": list(CompletionRequest.model_fields)})

for line in sys.stdin:
    args = json.loads(line)
    flags = args[2:] if args[0] == "-m" else turn_off(args[1].split(",")) + args[2:]
    parsed = prepare_server_args(flags)
    say({name: getattr(parsed, name) for name in destinations if hasattr(parsed, name)})
