#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: action_steps.py FOLDER INPUT=VALUE...

Runs the shell steps of the composite action in that folder, as GitHub documents them. It leaves out the
steps that use other actions, and exits with the status of the first step that fails.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

folder = Path(sys.argv[1])
action = yaml.safe_load((folder / "action.yml").read_text())
inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
inputs |= dict(word.split("=", 1) for word in sys.argv[2:])
runner = {name: os.path.abspath(name) for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "RUNNER_TEMP")}


def expand(text):
    return re.sub(r"\$\{\{ inputs\.([\w-]+) \}\}", lambda found: inputs[found[1]], text)


for step in action["runs"]["steps"]:
    if "run" not in step or (step.get("if") == "inputs.run != ''" and not inputs["run"]):
        continue
    assert "${{" not in step["run"], "an expression in a script would make an input code"
    own = {name: expand(value) for name, value in step["env"].items()}
    status = subprocess.call(["bash", "-eo", "pipefail", "-c", step["run"]],
                             cwd=expand(step.get("working-directory", ".")),
                             env={**os.environ, **runner, **own, "GITHUB_ACTION_PATH": str(folder)})
    if status:
        sys.exit(status)
