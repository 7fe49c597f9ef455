# SPDX-License-Identifier: GPL-2.0-only
"""Runs the recovery code on a simulated long path, as a program on the host. A round is a seed."""

import json
import subprocess

from . import TOP, vm
from .results import Method, Results
from .rounds import Plan, Sample

OUT = vm.OUT / "simulation"
WIRE = "a path that is clean, or else loses 0.1% of the packets and has a buffer of 256 KiB"


def measure(plan: Plan, results: Results) -> None:
    results.methods.append(Method(plan, "a simulation", "the modules' recovery code", "", WIRE))
    for row in plan.rows:
        try:
            vm.output_of(TOP / "tools/bench/simulation/build", OUT)
            for seed in range(plan.rounds):
                output = vm.output_of(OUT / "long-path", str(seed), f"{plan.seconds * 1e9:.0f}")
                results.keep(Sample(plan.measure, row, "tern", json.loads(output)))
        except subprocess.CalledProcessError as error:
            results.keep(Sample(plan.measure, row, "tern", failure=str(error)))
