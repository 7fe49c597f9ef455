# SPDX-License-Identifier: GPL-2.0-only
"""A run's samples, and how they were taken, as saved."""

import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from . import TOP
from .rounds import Plan, Sample
from .testbed import OTHERS

FORMAT = 1


def commit() -> str:
    try:
        return subprocess.run(["git", "-C", str(TOP), "describe", "--always", "--dirty"], check=True,
                              capture_output=True, text=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def processor(cpuinfo: str) -> str:
    names = [line.partition(":")[2].strip() for line in cpuinfo.splitlines() if line.startswith("model name")]
    return f"{len(names)} x {names[0]}" if names else "unknown processors"


@dataclass
class Method:
    plan: Plan
    # "the processor itself", "an emulator", "a virtual machine" or "two hosts"
    source: str
    machine: str
    kernel: str
    wire: str
    # The commit and the date, if it amends an earlier run.
    origin: str = ""


@dataclass
class Results:
    commit: str = field(default_factory=commit)
    date: str = field(default_factory=lambda: time.strftime("%Y-%m-%d"))
    methods: list[Method] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    def keep(self, sample: Sample) -> None:
        self.samples.append(sample)
        print("x" if sample.failure else ".", end="", file=sys.stderr, flush=True)

    def of(self, measure: str, row: str, peer: str) -> list[Sample]:
        return [s for s in self.samples if (s.measure, s.row, s.peer) == (measure, row, peer)]

    def tern_has_failed(self) -> bool:
        return any(sample.failure and sample.peer not in OTHERS for sample in self.samples)

    def amend(self, newer: "Results") -> None:
        """Replaces whole rows, so that every ratio still comes from one run."""
        for method in newer.methods:
            measure, rows = method.plan.measure, method.plan.rows
            self.samples = [s for s in self.samples if s.measure != measure or s.row not in rows]
            for old in self.methods:
                old.plan.rows = [r for r in old.plan.rows if old.plan.measure != measure or r not in rows]
            self.methods.append(replace(method, origin=f"commit {newer.commit}, on {newer.date}"))
        self.methods = [method for method in self.methods if method.plan.rows]
        self.samples += newer.samples

    def save(self, path: Path) -> None:
        """One sample to a line, so that a diff can be read."""
        def text(value: object) -> str:
            if isinstance(value, list):
                return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n ]"
            return json.dumps(value)

        fields = {"format": FORMAT, **asdict(self)}
        path.write_text("{\n" + ",\n".join(f' "{name}": {text(fields[name])}' for name in fields) + "\n}\n")

    @classmethod
    def load(cls, path: Path) -> "Results":
        try:
            data = json.loads(path.read_text())
            if data["format"] != FORMAT:
                raise ValueError(f"its format is {data['format']}, not {FORMAT}")
            methods = [Method(Plan(**method.pop("plan")), **method) for method in data["methods"]]
            return cls(data["commit"], data["date"], methods, [Sample(**s) for s in data["samples"]])
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"cannot read results from {path}: {error}")
