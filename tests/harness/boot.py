# SPDX-License-Identifier: GPL-2.0-only
"""One boot of a guest, as the host sees it. The other half is the script called guest."""

import queue
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from .catalog import TOP, Machine, Test
from .report import SHOWN_LINES, Report

BOOT_SECONDS = 300
CLEANUP_SECONDS = 130
FAULT = re.compile("|".join((TOP / "tools/vm/kernel-faults").read_text().splitlines()))


def run_command(machine: Machine, tests: list[Test]) -> list[str]:
    """The start of the command that prepares or boots a machine for these tests."""
    command = [f"{TOP}/tools/vm/run", "--kernel", machine.kernel, "--append", machine.boot_args]
    if machine.system:
        command += ["--system", machine.system]
    if machine.with_peer:
        command += ["--peer", f"{TOP}/tests/harness/peer", "--peer-tern", machine.peer_tern]
    if any(test.uses_siw for test in tests):
        command += ["--siw"]
    return command


class Boot:
    def __init__(self, machine: Machine, command: list[str], out: Path, report: Report,
                 verbose: bool) -> None:
        self.machine, self.out, self.report, self.verbose = machine, out, report, verbose
        self.orders = 0
        self.ended = False
        self.lines: queue.Queue[str | None] = queue.Queue()

        # The guest waits for orders without a limit, so it must not outlive a runner that is killed.
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", *command,
             "--built", "--out", str(out), "--timeout", "0", f"{TOP}/tests/harness/guest"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace")
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        assert self.process.stdout
        with open(self.out / "output.log", "w", buffering=1) as log:
            for line in self.process.stdout:
                log.write(line)
                if self.verbose:
                    print(line, end="", flush=True)
                self.lines.put(line.rstrip())
        self.lines.put(None)

    def until(self, marker: str, seconds: int) -> tuple[list[str], str | None]:
        """Returns the output up to a marker, and the rest of the marker's line, or None for no marker."""
        output: list[str] = []
        deadline = time.monotonic() + seconds
        try:
            while (line := self.lines.get(timeout=max(0, deadline - time.monotonic()))) is not None:
                if line.startswith(marker):
                    return output, line.removeprefix(marker).strip()
                if line:
                    output.append(line)
            self.ended = True
        except queue.Empty:
            pass
        return output, None

    def console(self, test: Test) -> list[str]:
        """The kernel's log during a test: from its first oops or warning, or else its last lines."""
        text = (self.out / "console.log").read_text(errors="replace")
        lines = text.partition(f"test: {test.file} {test.function} {test.provider}\n")[2].splitlines()
        for i, line in enumerate(lines):
            if "] test: " in line:
                del lines[i:]
                break
            if FAULT.search(line):
                return lines[max(0, i - 2):][:SHOWN_LINES - 10]
        return lines[-15:]

    def order(self, text: str) -> None:
        self.orders += 1
        (self.out / "order").write_text(text)
        (self.out / "order").rename(self.out / f"order.{self.orders}")

    def run_test(self, test: Test) -> tuple[str, bool]:
        """Returns the verdict, and whether the guest gave it."""
        start = time.monotonic()
        self.order(f"{test.file} {test.function} {test.time_limit} {test.provider}\n")
        output, result = self.until("@@ end", test.time_limit + CLEANUP_SECONDS)
        verdict, _, why = (result or "fail the guest died or hung").partition(" ")
        if verdict == "fail":
            output += self.console(test)
        self.report.add(self.machine.label(test.name), verdict, why, output, time.monotonic() - start)
        return verdict, result is not None

    def run(self, tests: Iterator[Test]) -> bool:
        """Runs tests for as long as the guest lasts. Returns False if it failed outside any test."""
        try:
            verdict, why = "pass", "did not become ready"
            while True:
                output, ready = self.until("@@ ready", BOOT_SECONDS)
                if ready is None:
                    break
                if (test := next(tests, None)) is None:
                    self.order("")
                    output, _ = self.until("@@ ready", BOOT_SECONDS)
                    if self.ended and self.process.wait() == 0:
                        return True
                    verdict, why = "pass", "did not stop cleanly"
                    break
                verdict, alive = self.run_test(test)
                if not alive:
                    break
            if verdict != "fail":
                self.report.add(self.machine.label("guest"), "fail", f"{why}; see {self.out}", output, 0)
            return verdict == "fail"
        finally:
            self.process.terminate()
            self.process.wait()
