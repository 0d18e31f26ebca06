"""wattmark_sglang_switches.py --OFF,--OFF FLAGS... starts SGLang's server with those switches off."""

from __future__ import annotations

import argparse
import runpy
import sys


def turn_off(switches: list[str]) -> list[str]:
    """Give the flags for that. Most switches have none, and are off when left out."""
    from sglang.srt.server_args import ServerArgs

    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    known = {flag for action in parser._actions for flag in action.option_strings}
    unknown = [switch for switch in switches if switch not in known]
    if unknown:
        sys.exit("error: unrecognized arguments: " + " ".join(unknown))
    negated = ["--no-" + switch[2:] for switch in switches]
    return [flag for flag in negated if flag in known]


if __name__ == "__main__":
    sys.argv[1:2] = turn_off(sys.argv[1].split(","))
    runpy.run_module("sglang.launch_server", run_name="__main__", alter_sys=True)
