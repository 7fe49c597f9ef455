# SPDX-License-Identifier: GPL-2.0-only
"""Carries out a plan in a throwaway guest. The other half is tools/bench/guest."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from . import TOP
from .results import Method, Results, processor
from .rounds import Plan, Sample
from .rows import CLOCK, NATIVE, ROUTED

OUT = TOP / "build/bench"
PROGRAMS = OUT / "programs"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def build_programs() -> None:
    output_of(TOP / "tools/vm/make", "-C", TOP / "tools/bench/programs", f"O={PROGRAMS}")


def measure(plan: Plan, mtu: int, results: Results, profile: bool = False) -> bool:
    """False if the guest came to a bad end. The samples up to then are kept."""
    build_programs()
    out, routed = OUT / plan.measure, plan.measure == ROUTED
    wire = "two routers" if routed else f"a veth pair at MTU {mtu}"
    # Each step has a limit of its own in the guest. This one is for a kernel that has hung.
    samples = plan.rounds * sum(len(plan.rows_of(peer)) for peer in plan.peers)
    limit = 300 + samples * (30 + 5 * plan.seconds) * (4 if profile else 1)
    order = {"plan": asdict(plan), "mtu": mtu, "programs": str(PROGRAMS), "profile": profile}
    guest_options = (["--kernel", "native"] if plan.measure == NATIVE else
                     ["--kernel", "newest", "--siw", "--measure", CLOCK if routed else plan.measure])
    command = [f"{TOP}/tools/vm/run", *guest_options, "--out", str(out),
               "--timeout", f"{limit:.0f}", f"{TOP}/tools/bench/guest", json.dumps(order)]
    if plan.measure == NATIVE:
        # The guest's kernel and programs are processes that wake each other for every system call.
        # On two host CPUs that takes up to five times as long, which would flatter Tern beside TCP.
        output_of(command[0], "--prepare", *command[1:])
        command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *command]

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          errors="replace") as guest:
        assert guest.stdout
        for line in guest.stdout:
            kind, _, rest = line.strip().partition(" ")
            if kind == "@sample":
                results.keep(Sample(**json.loads(rest)))
            elif kind == "@kernel":
                cpu = (out / "cpu").read_text().strip()
                host = processor(Path("/proc/cpuinfo").read_text())
                source = ("the processor itself" if plan.measure == NATIVE else
                          "an emulator" if "tcg" in cpu else "a virtual machine")
                results.methods.append(Method(plan, source, f"{cpu}, on {host}", rest, wire))
            else:
                sys.stderr.write(line)
    if guest.returncode:
        print(f"\nthe guest failed; its logs are in {out}", file=sys.stderr)
    return not guest.returncode
