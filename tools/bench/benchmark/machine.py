# SPDX-License-Identifier: GPL-2.0-only
"""What a benchmark does to a machine, and how that is undone.

This file is also sent to real hosts and run there, so it imports only the standard library.
"""

import base64
import glob
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

PATIENCE = 30
# Sets an answer apart from what a login script prints.
ANSWER = "@answer "


class Failure(Exception):
    """A step failed. The first line of the message is fit for a table."""


class Machine:
    def __init__(self) -> None:
        self.undo: list[Callable[[], object]] = []
        self.jobs: dict[int, tuple[str, subprocess.Popen[bytes], IO[bytes], IO[bytes]]] = {}

    def mark(self) -> int:
        return len(self.undo)

    def unwind(self, mark: int) -> None:
        """Undoes all that was done since the mark, the latest first."""
        while len(self.undo) > mark:
            try:
                self.undo.pop()()
            except (Failure, OSError) as error:
                with suppress(OSError):
                    print(f"{os.uname().nodename}: could not clean up: {error}", file=sys.stderr)

    def start(self, command: list[str]) -> int:
        out, errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        # Not a session: the scheduler would give that a fair share, even if its task is an idle one.
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors,
                                   preexec_fn=os.setpgrp)
        name = next(word for word in command if word != "env" and "=" not in word)
        self.jobs[process.pid] = os.path.basename(name), process, out, errors
        self.undo.append(lambda: self.kill(process.pid))
        return process.pid

    def kill(self, job: int) -> None:
        if job not in self.jobs:
            return
        name, process, _, _ = self.jobs.pop(job)
        if process.poll() is None:
            os.killpg(job, signal.SIGKILL)
        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise Failure(f"{name} cannot be killed") from None

    def finish(self, job: int, seconds: float = PATIENCE) -> str:
        """The output of a job, which must succeed in time."""
        name, process, out, errors = self.jobs[job]
        # Popen.wait() would poll, on the processors that are being measured.
        if process.returncode is None:
            with open(os.pidfd_open(job)) as ended:
                select.select([ended], [], [], seconds)
        status = process.poll()
        self.kill(job)
        out.seek(0)
        errors.seek(0)
        output, complaint = (file.read().decode(errors="replace") for file in (out, errors))
        if status is None:
            raise Failure(f"{name} was still running after {seconds:.0f} s\n{output}{complaint}")
        if status:
            why = (complaint.strip() or f"status {status}").splitlines()[0].strip()
            raise Failure(f"{name} failed: {why}\n{output}{complaint}")
        return output

    def run(self, command: list[str], seconds: float = PATIENCE) -> str:
        return self.finish(self.start(command), seconds)

    def change(self, command: list[str], undo: list[str]) -> None:
        with self.noting_modules():
            self.run(command)
        self.defer(undo)

    def defer(self, command: list[str]) -> None:
        self.undo.append(lambda: self.run(command))

    def listens(self, port: int) -> bool:
        tables = "".join(self.read(path) for path in self.glob("/proc/net/tcp*"))
        return any(words[1].endswith(f":{port:04X}") and words[3] == "0A"
                   for words in map(str.split, tables.splitlines()))

    def serve(self, command: list[str], port: int) -> int:
        """Starts a job, and returns once it listens on that TCP port."""
        if self.listens(port):
            raise Failure(f"TCP port {port} is in use")
        job = self.start(command)
        deadline = time.monotonic() + PATIENCE
        while not self.listens(port):
            if self.jobs[job][1].poll() is not None or time.monotonic() > deadline:
                self.finish(job, 0)
                raise Failure(f"{command[0]} ended before it listened")
            time.sleep(0.05)
        return job

    def modules(self) -> list[str]:
        """Those that are loaded, each before the ones that it depends on."""
        return [line.split()[0] for line in self.read("/proc/modules").splitlines()]

    @contextmanager
    def noting_modules(self) -> Iterator[None]:
        """Only the modules that come in meanwhile are removed again."""
        before = self.modules()
        try:
            yield
        finally:
            if added := [module for module in self.modules() if module not in before]:
                self.undo.append(lambda: self.unload(added))

    def load(self, arguments: list[str]) -> None:
        with self.noting_modules():
            self.run(["modprobe", *arguments])

    def unload(self, modules: list[str]) -> None:
        # udev answers a new RDMA device by loading more modules on top of ours.
        for module in modules:
            holders = {os.path.basename(path) for path in self.glob(f"/sys/module/{module}/holders/*")}
            modules += holders - set(modules)
        # A module can stay in use for a moment after its last user has gone.
        deadline = time.monotonic() + 5
        while left := [module for module in self.modules() if module in modules]:
            try:
                self.run(["rmmod", *left])
            except Failure:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def missing(self, programs: list[str]) -> list[str]:
        return [program for program in programs if not shutil.which(program)]

    def glob(self, pattern: str) -> list[str]:
        return sorted(glob.glob(pattern))

    def read(self, path: str) -> str:
        return Path(path).read_text().strip()

    def write(self, path: str, text: str) -> None:
        Path(path).write_text(text)

    def adjust(self, path: str, text: str) -> None:
        before = self.read(path)
        self.write(path, text)
        self.undo.append(lambda: self.write(path, before))

    def install(self, path: str, encoded: str) -> None:
        """Puts a program in a scratch folder."""
        Path(path).write_bytes(base64.b64decode(encoded))
        os.chmod(path, 0o700)

    def checksums(self, path: str, size: int) -> list[int]:
        """The CRCs of a file's or a disk's blocks of that size."""
        with open(path, "rb", buffering=0) as file:
            # The NVMe target writes to a disk past its page cache.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            data = memoryview(file.readall())
        return [zlib.crc32(data[at:at + size]) for at in range(0, len(data), size)]

    def mkdir(self, path: str) -> None:
        os.mkdir(path)
        self.undo.append(lambda: os.rmdir(path))

    def symlink(self, target: str, path: str) -> None:
        os.symlink(target, path)
        self.undo.append(lambda: os.unlink(path))

    def scratch(self, parent: str = "") -> str:
        path = tempfile.mkdtemp(prefix="tern-bench.", dir=parent or None)
        self.undo.append(lambda: shutil.rmtree(path))
        return path


def obey() -> None:
    """Calls a method for each line of input. However that ends, the machine is left as it was found."""
    def leave(*_: object) -> None:
        sys.exit(1)

    signal.signal(signal.SIGTERM, leave)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    machine = Machine()
    try:
        for line in sys.stdin:
            call, method, *arguments = json.loads(line)
            try:
                answer = {"result": getattr(machine, method)(*arguments)}
            except (Failure, OSError) as error:
                answer = {"failure": str(error)}
            print(ANSWER + json.dumps({"call": call, **answer}), flush=True)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        machine.unwind(0)


if __name__ == "__main__":
    obey()
