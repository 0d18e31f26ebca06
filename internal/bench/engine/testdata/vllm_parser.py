"""Prints what vLLM's own server takes, and parses the command lines on standard input as it would."""

import json
import sys

import vllm
from vllm.entrypoints.cli.serve import make_arg_parser
from vllm.entrypoints.openai.completion.protocol import CompletionRequest
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser = make_arg_parser(FlexibleArgumentParser())
answer = {
    "switches": sorted(action.dest for action in parser._actions if action.nargs == 0 and action.dest != "help"),
    "fields": sorted(CompletionRequest.model_fields),
    "sampling": sorted(vllm.SamplingParams.__struct_fields__),
}
print(json.dumps(answer), flush=True)
for line in sys.stdin:
    print(json.dumps(vars(parser.parse_args(json.loads(line))), default=str), flush=True)
