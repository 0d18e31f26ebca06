from __future__ import annotations

import importlib.resources
import os
import signal

import wattmark
from bench import BINARY, Bench, ended


class Binary(Bench):
    def test_the_public_names_are_those_promised_and_typed(self) -> None:
        names = """ConfigError Energy EnergyWarning Error Estimate ExperimentConfig ExperimentError ExperimentResult Figure
            Measurement NoFigureError NoProfileError Recording Section SetupError StudyConfig StudyError StudyResult
            StudySummary load run_experiment run_study"""
        self.assertEqual([name for name in dir(wattmark) if not name.startswith("_")], names.split())
        self.assertTrue((importlib.resources.files(wattmark) / "py.typed").is_file())

    def test_it_is_found_by_argument_then_variable_then_path(self) -> None:
        self.environ(PATH=str(self.dir), WATTMARK_BINARY="")
        with self.assertRaisesRegex(wattmark.Error, "not on PATH; install it"):
            self.energy()
        for name in ("wattmark", "variable", "argument"):
            self.script(name, f"""echo '{{"protocol": 99, "version": "{name}"}}'; read line""")
        with self.assertRaisesRegex(wattmark.Error, r"version wattmark\) speaks protocol 99, and this package speaks 1"):
            self.energy()
        self.environ(WATTMARK_BINARY=str(self.dir / "variable"))
        with self.assertRaisesRegex(wattmark.Error, "version variable"):
            self.energy()
        with self.assertRaisesRegex(wattmark.Error, "version argument"):
            self.energy(binary=self.dir / "argument")
        with self.assertRaisesRegex(wattmark.Error, "binary= names .*absent"):
            self.energy(binary=self.dir / "absent")

    def test_another_program_is_refused(self) -> None:
        for source in ("exit 2", "echo hello; read line", "echo 5; read line", "echo {}; read line"):
            with self.subTest(source), self.assertRaisesRegex(wattmark.Error, "did not answer as wattmark does"):
                self.energy(binary=self.script("other", source))

    def test_the_child_ends_with_the_last_reference(self) -> None:
        pid = self.watched_binary()
        vendor = wattmark.Energy(self.file, sensors="dcgm").vendor
        self.assertEqual(vendor.who(), "Simulated H100")
        del vendor
        self.eventually("the child to end", lambda: ended(pid()))

    def test_a_dead_child_fails_every_call(self) -> None:
        pid = self.watched_binary()
        energy = self.energy()
        with energy.measure() as block:
            os.kill(pid(), signal.SIGKILL)
        for call in (lambda: block.total_j, energy.record_idle, energy.vendor.get_gpu_accumulation):
            with self.assertRaisesRegex(wattmark.Error, "was ended by signal 9.*make a new Energy"):
                call()

    def test_a_child_that_is_stopped_says_so(self) -> None:
        pid = self.watched_binary()
        energy = self.energy()
        with energy.measure() as block:
            os.kill(pid(), signal.SIGTERM)
            self.eventually("the child to end", lambda: ended(pid()))
        with self.assertRaisesRegex(wattmark.Error, "the wattmark process (was stopped|exited)"):
            _ = block.total_j


class Parent(Bench):
    def test_ctrl_c_is_the_parents_and_a_kill_ends_both(self) -> None:
        pid = self.watched_binary()
        parent = self.python("""
            import signal, time, wattmark
            signal.signal(signal.SIGINT, signal.default_int_handler)
            energy = wattmark.Energy(sensors="dcgm")
            try:
                print("ready")
                while True:
                    time.sleep(0.05)
            except KeyboardInterrupt:
                print(energy.vendor.who())
                energy.record_idle(3600)
        """)
        self.assertEqual(parent.stdout.readline(), "ready\n")
        os.killpg(parent.pid, signal.SIGINT)
        self.assertEqual(parent.stdout.readline(), "Simulated H100\n")
        self.eventually("the recording's lock", (self.dir / "wattmark-profiles.toml.lock").exists)
        parent.kill()
        self.eventually("the child to end", lambda: ended(pid()))

    def test_a_fork_is_refused_and_neither_ends_the_child_nor_keeps_it(self) -> None:
        pid = self.watched_binary()
        parent = self.python(f"""
            import os, sys, warnings, wattmark
            warnings.simplefilter("ignore", DeprecationWarning)
            energy = wattmark.Energy(sensors="dcgm")
            if os.fork() == 0:
                try:
                    energy.vendor.who()
                except wattmark.Error as error:
                    print(error)
                energy.close()
                wattmark.Energy(binary={BINARY!r}).close()
                sys.exit()
            status = os.wait()[1]
            if os.fork() == 0:
                sys.stdin.read()
                sys.exit()
            print(status, energy.vendor.who())
            input()
        """)
        self.assertIn("forked from; make a new Energy", parent.stdout.readline())
        self.assertEqual(parent.stdout.readline(), "0 Simulated H100\n")
        parent.kill()
        self.eventually("the child to end", lambda: ended(pid()))
