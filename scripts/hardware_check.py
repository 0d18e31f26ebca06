"""Check wattmark against a real NVIDIA card, and keep the card's raw readings.

The witness is the card's plain power, which disturbs nothing, and its counter read at the two
ends of a phase. wattmark has no part in working either out.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from card_readings import Card
from model_check import check_model

HERE = Path(__file__).resolve().parent
BURST_SECONDS = 0.35
# All readings come from the card's one sensor, and NVIDIA states 5 % for that.
AGREEMENT_PERCENT = 5
# A counter's two ends may each be this old.
UPDATE_SECONDS = 0.1
# Plain power may be the mean of the last second, so it has caught up with a change after this long.
LAG_SECONDS = 1.3
# The raised power that follows work is gone after this long.
REST_SECONDS = 2
POLL_SECONDS = 0.02
CSV = "--format=csv,noheader,nounits"

Json = dict[str, Any]
Seen = TypeVar("Seen")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{Path(command[0]).name} {command[1]} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def find_wattmark(out: Path) -> str:
    if found := os.environ.get("WATTMARK") or shutil.which("wattmark"):
        return found
    if not shutil.which("go"):
        sys.exit("wattmark is not on PATH; put it there, or give its path in WATTMARK")
    built = out / "wattmark"
    os.environ.update(GOPROXY="off", GOTOOLCHAIN="local")
    output_of("go", "build", "-C", HERE.parent, "-o", built, "./cmd/wattmark")
    return str(built)


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass
class Witnessed:
    """A phase's mean watts, by each instrument that was read and answered."""

    seconds: float
    counter: float | None
    plain: float | None

    def lost_energy(self, unread: Witnessed) -> bool:
        """Say whether the counter ran slower than it did unread, by more than timing and drift explain."""
        slack = AGREEMENT_PERCENT / 100 + UPDATE_SECONDS / self.seconds + UPDATE_SECONDS / unread.seconds
        return self.counter is not None and unread.counter is not None and self.counter < (1 - slack) * unread.counter


@dataclass
class Bench:
    """One card, with its load ready."""

    wattmark: str
    out: Path
    uuid: str
    card: Card
    load: subprocess.Popen[str]

    @contextmanager
    def working(self, seconds: float) -> Iterator[None]:
        """Load the card for that long, and wait at the end until it is done."""
        assert self.load.stdin and self.load.stdout
        self.card.keep("load", seconds, self.card.now())
        print(seconds, file=self.load.stdin, flush=True)
        yield
        if self.load.stdout.readline() != "done\n":
            sys.exit("the load stopped")
        self.card.keep("load", 0, self.card.now())

    def witness(self, phase: str, calls: Sequence[str], seconds: float, every: float = POLL_SECONDS) -> Witnessed:
        self.card.phase = phase
        first = self.card.read("counter")
        watts = [reading.value for reading in self.card.poll(calls, every, seconds) if reading.call == "plain"]
        last = self.card.read("counter")
        counter = (last.value - first.value) / (last.at - first.at) if first and last else None
        return Witnessed(seconds, counter, statistics.mean(watts) if watts else None)

    def measure(self, during: Callable[[], Seen], *flags: str) -> tuple[Json, Seen, float]:
        """Have wattmark measure a function. Return its document, what the function last gave, and its percent of a core."""
        opened, tell_opened = os.pipe()
        await_done, done = os.pipe()
        handshake = f"echo >/dev/fd/{tell_opened}; read -r line </dev/fd/{await_done}"
        command = [self.wattmark, "measure", "--json", "-q", "--gpus", self.uuid, "-o", str(self.out), *flags]
        command += ["--", "sh", "-c", handshake]
        before = os.times()
        with tempfile.TemporaryFile() as document, open(opened) as windows, open(done, "w") as replies:
            with subprocess.Popen(command, stdout=document, pass_fds=(tell_opened, await_done)) as process:
                os.close(tell_opened)
                os.close(await_done)
                try:
                    for _ in windows:
                        seen = during()
                        print(file=replies, flush=True)
                finally:
                    replies.close()  # or a command that waits for its reply would never end
            if process.returncode != 0:
                sys.exit(f"wattmark measure exited with status {process.returncode}")
            after = os.times()
            used = after.children_user + after.children_system - before.children_user - before.children_system
            document.seek(0)
            return json.load(document), seen, 100 * used / (after.elapsed - before.elapsed)


def show(figure: Json, unit: str) -> str:
    if figure["value"] is None:
        return f"unknown ({figure['reason']})"
    return f"{figure['value']:.1f} {unit} ({figure['low']:.1f} to {figure['high']:.1f})"


def apart(a: float | None, b: float | None) -> float | None:
    """Return how far a is from b, in percent."""
    return 100 * (a / b - 1) if a is not None and b else None


def percent(value: float | None) -> str:
    return "unknown" if value is None else f"{value:+.1f} %"


def try_counter(bench: Bench, seconds: float) -> tuple[Witnessed, bool]:
    """With no wattmark running, return the loaded card's counter when nothing polls, and whether polling costs it energy."""
    ways = {
        "plain at 50 Hz": ("plain", POLL_SECONDS),
        "counter at 10 Hz": ("counter", 0.1),
        "counter at 50 Hz": ("counter", POLL_SECONDS),
        "instant at 50 Hz": ("instant", POLL_SECONDS),
    }
    spare_seconds = 1
    with bench.working((len(ways) + 3) * seconds + spare_seconds):
        bench.witness("warming", [], seconds)
        before = bench.witness("unread before", [], seconds)
        polled = {name: bench.witness(name, [call], seconds, every) for name, (call, every) in ways.items()}
        after = bench.witness("unread after", [], seconds)
    if before.counter is None or after.counter is None:
        print("counter             the card has none")
        return after, False
    print(f"counter, unread     {before.counter:.1f} W, and {after.counter:.1f} W after these")
    for name, phase in polled.items():
        print(f"  {name:<18}{percent(apart(phase.counter, (before.counter + after.counter) / 2))}")
    loses = any(phase.lost_energy(before) and phase.lost_energy(after) for phase in polled.values())
    print(f"  polling           {'makes it lose energy' if loses else 'costs it nothing'}")
    return after, loses


def record_steps(bench: Bench, calls: Sequence[str]) -> None:
    """Keep close readings of power's rise and fall, which show the sensor's period and lag."""
    bench.card.phase = "steps"
    every = POLL_SECONDS / 2
    bench.card.poll(calls, every, REST_SECONDS)
    for seconds in (LAG_SECONDS, BURST_SECONDS):
        with bench.working(seconds):
            bench.card.poll(calls, every, seconds)
        bench.card.poll(calls, every, REST_SECONDS)


def compare(name: str, result: Json, witnessed: Witnessed) -> list[str]:
    mean = result["energy"]["mean_w"]
    off = apart(mean["value"], witnessed.plain)
    print(f"{name:<20}{show(mean, 'W')}")
    print(f"  plain power       {witnessed.plain or float('nan'):.1f} W; wattmark is {percent(off)} from it")
    if off is None or abs(off) > AGREEMENT_PERCENT:
        return [f"at {name}, wattmark and plain power are not within {AGREEMENT_PERCENT} %"]
    return []


def check_bursts(bench: Bench, repeats: int, steady_watts: float | None) -> tuple[Json, list[str]]:
    def burst() -> None:
        with bench.working(BURST_SECONDS):
            pass

    bench.card.phase = "bursts"
    time.sleep(REST_SECONDS)
    study, _, _ = bench.measure(burst, "--name=bursts", "--baseline=1", f"--repeat={repeats}")
    runs = [json.loads(Path(study["dir"], run["dir"], "result.json").read_text()) for run in study["runs"]]
    summary = study["experiments"][0]["summary"]
    print(f"{repeats} bursts of {BURST_SECONDS} s".ljust(20) + show(summary["total_j"], "J") + " each")
    each = summary["each_total_j"]
    if not each:
        return study, ["a burst has no figure"]
    own = statistics.mean((f["high"] - f["low"]) / 2 / f["value"] for f in (r["energy"]["total_j"] for r in runs))
    watts = statistics.mean(r["energy"]["mean_w"]["value"] for r in runs)
    print(f"  spread            {100 * each['std'] / each['avg']:.1f} %; a run's own half-width is {100 * own:.1f} %")
    print(f"  power             {percent(apart(watts, steady_watts))} from the steady load's")
    return study, []


def run_checks(bench: Bench, seconds: float, repeats: int) -> list[str]:
    """Print the figures, and return what is wrong."""

    def at_idle() -> Witnessed:
        return bench.witness("idle", ["plain"], seconds / 2)

    def under_load() -> Witnessed:
        with bench.working(LAG_SECONDS + seconds):
            bench.card.phase = "steady"
            bench.card.poll(["plain"], POLL_SECONDS, LAG_SECONDS)
            return bench.witness("steady", ["plain"], seconds)

    print(f"card                {bench.card.name}, driver {bench.card.driver}")
    idle, idle_witnessed, idle_cpu = bench.measure(at_idle, "--name=idle", "--baseline=0")
    unread, loses = try_counter(bench, max(seconds / 4, 1))
    steady, witnessed, steady_cpu = bench.measure(under_load, "--name=steady", "--baseline=0")
    device = steady["energy"]["devices"][0]
    print(f"read by             {device['sensor']} {device['method']}")
    print(f"update period       {device['update_period_ms'] or float('nan'):.1f} ms")
    problems = compare("idle", idle, idle_witnessed) + compare("steady load", steady, witnessed)
    print(f"  counter meanwhile {percent(apart(witnessed.counter, unread.counter))} from its unread rate")
    if witnessed.lost_energy(unread):
        problems.append("the counter lost energy while wattmark ran")
    if not loses and any(warning["code"] == "counter_loses_energy" for warning in steady["warnings"]):
        problems.append("wattmark gave up a counter that bears polling")
    if (apart(witnessed.plain, idle_witnessed.plain) or 0) < 20:
        problems.append("the load did not raise the card's power")

    record_steps(bench, ["plain"] if loses else ["counter", "instant", "plain"])
    study, burst_problems = check_bursts(bench, repeats, witnessed.plain)
    print(f"wattmark's CPU      {idle_cpu:.2f} % of a core at idle, {steady_cpu:.2f} % under load")

    # The load is started apart from wattmark, so it is always the other process.
    for code, message in {w["code"]: w["message"] for d in (idle, steady, study) for w in d["warnings"]}.items():
        if code not in ("device_shared", "short_window"):
            print(f"warning             {message}")
    return problems + burst_problems


def check_sensor(wattmark: str, out: Path, uuid: str, visible: str, seconds: float, repeats: int) -> list[str]:
    load = [sys.executable, "-B", str(HERE / "gpu_load.py")]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": visible}
    readings = out / "readings.jsonl"
    with running(load, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as loader, readings.open("w") as file:
        if not loader.stdout or loader.stdout.readline() != "ready\n":
            sys.exit("the load did not start")
        time.sleep(REST_SECONDS)
        problems = run_checks(Bench(wattmark, out, uuid, Card(uuid, file), loader), seconds, repeats)
    print(f"raw readings        {readings}")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(prog="hardware-check", description=__doc__)
    parser.add_argument("--gpu", type=int, default=0, help="the card's place in nvidia-smi's list (default 0)")
    parser.add_argument("--seconds", type=float, default=30, help="length of the steady load (default 30)")
    parser.add_argument("--repeats", type=int, default=20, help="number of bursts (default 20)")
    parser.add_argument("--model-runs", type=int, default=5, help="number of Transformers runs (default 5)")
    parser.add_argument("--only-model", action="store_true", help="leave out idle, the steady load and the bursts")
    args = parser.parse_args()
    if not shutil.which("nvidia-smi"):
        sys.exit("nvidia-smi is not on PATH; this check needs an NVIDIA card and its driver")
    uuids = output_of("nvidia-smi", "--query-gpu=uuid", CSV).split()
    if not 0 <= args.gpu < len(uuids) or args.seconds <= 0 or min(args.repeats, args.model_runs) < 2:
        parser.error(f"give a --gpu from 0 to {len(uuids) - 1}, some --seconds, and two or more --repeats and --model-runs")
    uuid, out = uuids[args.gpu], Path(tempfile.mkdtemp(prefix="wattmark-check-"))
    wattmark = find_wattmark(out)
    if subprocess.run([wattmark, "doctor", "--gpus", uuid, "-o", str(out)], check=False).returncode != 0:
        sys.exit("mend what the doctor found, and run this again")

    # A MIG card computes only on a slice, which the caller's own setting then names.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    visible = visible if visible.startswith("MIG-") else uuid
    print(flush=True)
    problems = [] if args.only_model else check_sensor(wattmark, out, uuid, visible, args.seconds, args.repeats)
    problems += check_model(wattmark, out, uuid, visible, args.model_runs, args.seconds)
    print(f"results             {out}\n")
    print("\n".join(f"FAILED: {problem}" for problem in problems) or "PASSED")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
