# SPDX-License-Identifier: GPL-2.0-only
"""A test that runs on the host, and starts its own guests with tern-run. The script called host runs it."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from .catalog import TOP, Test
from .report import Report

PREPARE_HOST = [f"{TOP}/tests/harness/host"]


def run_hosted(test: Test, logs: Path, report: Report, verbose: bool) -> None:
    """The test has a process group of its own, which is killed when the test ends or its time is up."""
    start = time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix=f"{test.function}.", dir=logs))
    (folder / "work").mkdir()
    # A shell that starts the suite in the background makes it ignore SIGINT, and tern-run passes that on.
    launcher = ["env", "--default-signal", "setpriv", "--pdeathsig", "TERM"]
    process = subprocess.Popen(
        [*launcher, *PREPARE_HOST, str(test.file), test.function], cwd=folder / "work",
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        errors="replace", start_new_session=True)
    output: list[str] = []

    def read() -> None:
        assert process.stdout
        for line in process.stdout:
            output.append(line.rstrip())
            if verbose:
                print(line, end="", flush=True)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        status = process.wait(test.time_limit)
        verdict, why = {0: ("pass", ""), 77: ("skip", "")}.get(status, ("fail", f"exit status {status}"))
    except subprocess.TimeoutExpired:
        verdict, why = "fail", f"still running after {test.time_limit} s"
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    reader.join(10)

    (folder / "output.log").write_text("".join(f"{line}\n" for line in output))
    if verdict != "fail":
        shutil.rmtree(folder / "work", ignore_errors=True)
    report.add(test.name, verdict, why, output, time.monotonic() - start)
