from __future__ import annotations

import contextlib
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import wattmark
from bench import Bench, ended


class Studies(Bench):
    """Runs on the simulator that Bench starts, which saves the time of starting an engine."""

    def settings(self, **more: Any) -> dict[str, Any]:
        return {
            "engine": "endpoint",
            "serving_mode": "offline",
            "endpoint": {"url": self.url},
            "task": {"model": "sim", "max_output_tokens": 40, "dataset": {"source": "synthetic", "n_prompts": 4}},
            "offline": {"warmup": {"enabled": False}},
            "measurement": {"baseline": {"enabled": False}},
            "output": {"results_dir": self.dir / "results"},
            **more,
        }

    def flags(self) -> list[str]:
        return ["--sensor=dcgm", "--server-metrics-urls", self.url + "/metrics"]

    def sweep(self, *lengths: int) -> dict[str, Any]:
        execution = {"n_cycles": 1, "experiment_order": "sequential", "experiment_gap_seconds": 0}
        return self.settings(sweep={"task.max_output_tokens": lengths}, study_execution=execution)


class OneExperiment(Studies):
    def test_it_has_figures_under_both_tools_names(self) -> None:
        shown = io.StringIO()
        with contextlib.redirect_stderr(shown):
            result = wattmark.run_experiment(n_prompts=6, max_output_tokens=50, flags=self.flags(), **self.settings())
        self.assertIn("Recording to " + result.dir, shown.getvalue())
        self.assertEqual((result.requests.ok, result.output_tokens, result.model_name), (6, 300, "sim"))
        stored = json.loads(Path(result.dir, "result.json").read_text())["energy"]["j_per_output_token"]
        figure = result.energy.j_per_output_token
        self.assertEqual(
            (figure, figure.low, figure.high, figure.basis), (stored["value"], stored["low"], stored["high"], "simulated")
        )
        self.assertAlmostEqual(result.energy_per_token_mj_total.high, 1000 * stored["high"])
        self.assertAlmostEqual(result.total_energy_j / 300, result.avg_energy_per_token_j)
        self.assertAlmostEqual(result.tokens_per_joule, result.total_tokens / result.total_energy_j)
        self.assertAlmostEqual((result.end_time - result.start_time).total_seconds(), result.duration_sec, places=5)
        self.assertIsNone(result.energy_per_token_mj_adjusted)
        self.assertIn("baseline", result["energy"]["above_idle_j"]["reason"])
        self.assertEqual([row["output_tokens"] for row in result.table("requests")], [50] * 6)
        self.assertEqual(pickle.loads(pickle.dumps(result)), wattmark.load(result.dir))

    def test_mistakes_are_named_and_nothing_runs(self) -> None:
        with self.assertRaisesRegex(wattmark.ConfigError, "^config.*max_output_tokns"):
            wattmark.run_experiment(self.settings(task={"max_output_tokns": 3}), progress=False)
        with self.assertRaisesRegex(wattmark.ConfigError, "give them to run_study"):
            wattmark.run_experiment(self.sweep(1, 2), progress=False)
        with self.assertRaisesRegex(wattmark.ConfigError, "--absent.yaml does not exist"):
            wattmark.run_study("--absent.yaml")
        with self.assertRaisesRegex(wattmark.ConfigError, "max_output_tokens cannot go with a config"):
            wattmark.run_experiment(self.settings(), max_output_tokens=3)
        with self.assertRaisesRegex(TypeError, "a list"):
            wattmark.run_study(self.settings(), flags="--cycles 2")
        with self.assertRaisesRegex(wattmark.Error, "nothing"):
            wattmark.load(self.dir / "nothing")
        self.assertFalse((self.dir / "results").exists())


class Failures(Studies):
    def test_they_are_raised_with_their_cause(self) -> None:
        self.fault("error-status")
        with self.assertRaisesRegex(wattmark.ExperimentError, "simulated failure"):
            wattmark.run_experiment(self.settings(), flags=self.flags(), progress=False)
        with self.assertRaisesRegex(wattmark.StudyError, "simulated failure"):
            wattmark.run_study(self.settings(), flags=self.flags(), progress=False)


class Scored(Studies):
    def test_a_mappings_command_runs_in_the_working_folder(self) -> None:
        (self.dir / "score.sh").write_text("""echo '{"style": 2}'""")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.dir)
        study = wattmark.run_study({**self.sweep(4), "quality": {"command": "sh score.sh"}}, flags=self.flags(), progress=False)
        self.assertEqual([row["score_style"] for row in study.table("experiments")], [2])


class PartlyFailed(Studies):
    def test_the_study_is_returned_with_a_warning(self) -> None:
        too_long = 200_000
        with self.assertWarnsRegex(wattmark.EnergyWarning, "runs_failed: 1 of"):
            study = wattmark.run_study(self.sweep(20, too_long), flags=self.flags(), progress=False)
        self.assertEqual((study.summary.completed, study.summary.failed), (1, 1))


class AStudy(Studies):
    def test_it_opens_again_after_a_move(self) -> None:
        lines: list[str] = []
        study = wattmark.run_study(self.sweep(20, 40), flags=self.flags(), progress=lines.append)
        self.assertEqual(sum(line.startswith("Run ") for line in lines), 2)
        moved = wattmark.load(shutil.move(study.dir, self.dir / "moved"))
        self.assertEqual([run.output_tokens for run in moved.experiments], [80, 160])
        self.assertEqual(moved.experiments[1].cell.varies["task.max_output_tokens"], 40)
        self.assertEqual(len(moved.experiments[0].table("requests")), 4)
        self.assertTrue(all(map(os.path.isfile, moved.result_files)))
        means = [cell.summary.j_per_output_token for cell in moved.cells]
        self.assertCountEqual([row["j_per_output_token"] for row in moved.table("experiments")], means)
        with self.assertRaisesRegex(wattmark.ConfigError, "holds no experiment"):
            wattmark.run_experiment(moved.dir)
        self.assertAlmostEqual(moved.summary.total_energy_j, sum(row["total_j"] for row in moved.table("runs")))


class Stopping(Studies):
    def begin(self) -> tuple[subprocess.Popen[str], int]:
        """Starts a study in another Python, and returns once its second run has begun."""
        binary = self.watched_binary()
        (self.dir / "study.json").write_text(json.dumps(self.sweep(20, 300), default=str))
        python = self.python(f"""
            import json, pathlib, wattmark
            try:
                wattmark.run_study(json.loads(pathlib.Path("study.json").read_text()), flags={self.flags()}, progress=print)
            except KeyboardInterrupt:
                print("stopped")
            """)
        for line in python.stdout:
            if line.startswith("Run 2"):
                return python, binary()
        self.fail("the second run never began")


class CtrlC(Stopping):
    def test_the_study_is_stored_first_and_can_be_resumed(self) -> None:
        python, pid = self.begin()
        os.killpg(python.pid, signal.SIGINT)
        self.assertIn("stopped\n", iter(python.stdout.readline, ""))
        self.assertTrue(ended(pid))
        stopped = wattmark.load(self.dir / "results")
        self.assertEqual((stopped.status, len(stopped.experiments)), ("interrupted", 1))
        study = wattmark.run_study(self.sweep(20, 300), resume=True, flags=self.flags(), progress=False)
        self.assertEqual((study.dir, study.status), (stopped.dir, "complete"))


class Killed(Stopping):
    def test_the_study_does_not_outlive_python(self) -> None:
        python, pid = self.begin()
        python.kill()
        self.eventually("the binary to end", lambda: ended(pid))
        self.assertEqual(wattmark.load(self.dir / "results").status, "interrupted")
