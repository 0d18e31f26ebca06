"""wattmark_check.py MODULE CASES.json VERDICTS.jsonl asks an engine's own parser about each case, and loads no model.

The engine's module has a function checker(), which returns a Check. A verdict is written for
each case in turn: {} if it passed, and otherwise {"refused": WHY} or {"unchecked": WHY}.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from wattmark_backend import Spec

# Takes a spec and its server's command line, which is None for a batch API. It raises to refuse.
Check = Callable[[Spec, "list[str] | None"], None]

# These tell of this host, or of a release that is laid out otherwise, and not of the arguments.
NOT_REFUSALS = (ImportError, OSError, AttributeError, RuntimeError, MemoryError)


def raising(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """Have a parser raise its complaints, where it would print them and exit."""

    def error(message: str) -> NoReturn:
        raise ValueError(message)

    parser.error = error  # type: ignore[method-assign]
    return parser


def check_names(given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise ValueError(f"it has no setting named {', '.join(unknown)}")


def check_values(parser: argparse.ArgumentParser, params: dict[str, Any]) -> None:
    """Hold a batch API's arguments to the types and choices of the flags that stand for them."""
    for action in parser._actions:
        value = params.get(action.dest)
        if not isinstance(value, (str, int, float)):
            continue
        if action.choices and isinstance(value, str) and value not in action.choices:
            raise ValueError(f"{action.dest} is {value!r}; choose from {', '.join(map(str, action.choices))}")
        if action.type in (int, float) and isinstance(value, str):
            try:
                float(value)
            except ValueError:
                raise ValueError(f"{action.dest} is {value!r}, and must be a number") from None
        if action.nargs == 0 and isinstance(action.default, bool) and isinstance(value, str):
            raise ValueError(f"{action.dest} is {value!r}, and must be true or false")


def describe(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def judge(check: Check, case: dict[str, Any]) -> dict[str, str]:
    try:
        check(Spec(**case["spec"]), case["command"])
    except (*NOT_REFUSALS, SystemExit) as error:
        return {"unchecked": describe(error)}
    except Exception as error:
        return {"refused": describe(error)}
    return {}


def installation(module: str) -> bytes:
    """What changes when the engine or these scripts do. It is found without the seconds of an import."""
    found = importlib.util.find_spec(module)
    origin = found.origin if found and found.origin else sys.executable
    scripts = [script.read_bytes() for script in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join([os.fsencode(origin), b"%d" % os.stat(origin).st_ctime_ns, *scripts])).digest()


def main() -> None:
    module, cases_path, verdicts_path = sys.argv[1:]
    installed = installation(module)
    check: Check | None = None
    with open(verdicts_path, "w", buffering=1) as verdicts:
        for case in json.loads(Path(cases_path).read_bytes()):
            # An empty file remembers a case that has passed.
            passed = Path(case["spec"]["cache_dir"], "checked", hashlib.sha256(installed + json.dumps(case).encode()).hexdigest())
            if passed.exists():
                print("{}", file=verdicts)
                continue
            try:
                check = check or importlib.import_module(f"wattmark_{case['spec']['engine']}").checker()
            except Exception as error:
                print(json.dumps({"unchecked": describe(error)}), file=verdicts)
                return
            verdict = judge(check, case)
            print(json.dumps(verdict), file=verdicts)
            if not verdict:
                with contextlib.suppress(OSError):
                    passed.parent.mkdir(parents=True, exist_ok=True)
                    passed.touch()


if __name__ == "__main__":
    main()
    os._exit(0)  # an ordinary exit waits for the engine's threads
