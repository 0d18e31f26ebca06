"""A stand-in for Docker's command line: docker.py STATE COMMAND...

It records each call in the folder STATE, but for the question of an image's versions.
A container is wattmark's real worker, on the fake vllm module, with only the environment
that the command gives it.
"""

import json
import os
import sys
from pathlib import Path

DIGEST = "sha256:" + "5a" * 32
FAKE_ENGINES = Path(__file__).parents[3] / "bench" / "engine" / "testdata" / "engines"
FAULTS = {
    "no-daemon": "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?",
    "denied": "permission denied while trying to connect to the Docker daemon socket",
}


def run(state: Path, args: list[str], fault: str) -> None:
    env, flags = {"PYTHONPATH": str(FAKE_ENGINES)}, {}
    while args[0].startswith("-"):
        flag = args.pop(0)
        flags[flag] = "" if flag == "--rm" else args.pop(0)
        if flag == "-e":
            name, given, value = flags[flag].partition("=")
            env[name] = value if given else os.environ[name]
    if not image_file(state, args[0]).exists():
        sys.exit(f"Unable to find image {args[0]} locally")
    if "--gpus" in flags and fault == "no-toolkit":
        sys.exit('docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].')
    if flags["--entrypoint"] == "nvidia-smi":
        print("GPU 0: Stand-in (UUID: GPU-0)\nGPU 1: Stand-in (UUID: GPU-1)")
        return
    (state / "env.json").write_text(json.dumps(env))
    spec = json.loads(Path(args[-1]).read_text())
    # With no network of its own, it listens on the host's side of the published port.
    spec["host"] = flags["-p"].split(":")[0]
    spec["engine_params"].pop("tensor_parallel_size", None)  # the fake has no cards
    copy = state / f"{flags['--name']}.json"
    copy.write_text(json.dumps(spec))
    os.execve(sys.executable, [sys.executable, "-S", *args[1:-1], str(copy)], env)


def image_file(state: Path, image: str) -> Path:
    return state / image.replace("/", "_")


def main(state: Path, args: list[str]) -> None:
    if args[0] == "run" and args[-2] == "-c" and "importlib.metadata" in args[-1]:
        print("version python 3.12.0\nversion torch 2.0.0+cu130")
        return
    with (state / "calls.jsonl").open("a") as calls:
        calls.write(json.dumps(args) + "\n")
    fault = os.environ.get("STAND_IN_DOCKER_FAULT", "")
    if fault in FAULTS:
        sys.exit(FAULTS[fault])
    if args[0] == "pull":
        print(f"Pulling from {args[1]}")
        image_file(state, args[1]).touch()
    elif args[:2] == ["image", "inspect"]:
        if not image_file(state, args[-1]).exists():
            sys.exit(f"Error: No such image: {args[-1]}")
        print(f"[{args[-1].split(':')[0]}@{DIGEST}] sha256:{'1d' * 32}")
    elif args[0] == "run":
        run(state, args[1:], fault)
    elif args[0] == "rm":
        sys.exit(f"Error response from daemon: No such container: {args[-1]}")
    elif args != ["info"]:
        sys.exit(f"docker: {args[0]} is not a docker command")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
