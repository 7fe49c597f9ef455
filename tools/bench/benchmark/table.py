# SPDX-License-Identifier: GPL-2.0-only
"""The report, for a terminal or as Markdown."""

from statistics import median

from .results import Method, Results
from .rows import CLOCK, NATIVE, ROUTED, ROWS, SIMULATION
from .targets import BASE, RIVALS, Line, lines_in
from .testbed import PEERS

Table = list[list[str]]

SUBJECTS = ("links", "small messages", "bystander", "iWARP", "InfiniBand", "SRD", "provider", "bypass")


def figure(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 or not rounded else f"{rounded:#.3g}"


def cell(values: list[float]) -> str:
    if not values:
        return "-"
    spread = f" ({figure(min(values))}-{figure(max(values))})" if min(values) != max(values) else ""
    return figure(median(values)) + spread


def ratio(line: Line, results: Results, against: str) -> str:
    value = line.ratio(results, against)
    return "-" if value is None else figure(value)


def verdict(line: Line, results: Results) -> list[str]:
    if not line.targets:
        return ["", ""]
    return [", ".join(map(str, line.targets)), {True: "yes", False: "NO", None: "-"}[line.met(results)]]


def against_rivals(heading: str, lines: list[Line], results: Results) -> Table:
    names = [PEERS[rival] for line in lines[:1] for rival in line.rivals]
    return [[heading, "Tern", *names, *(f"Tern/{name}" for name in names), "target", "met"],
            *([line.title, *(cell(line.values(results, whose)) for whose in ("", *line.rivals)),
               *(ratio(line, results, rival) for rival in line.rivals), *verdict(line, results)]
              for line in lines)]


def against_itself(lines: list[Line], results: Results) -> Table:
    def comparison(line: Line) -> list[str]:
        if not line.base:
            return ["", ""]
        return [f"{line.base[0]}: {cell(line.values(results, BASE))}", ratio(line, results, BASE)]

    return [["work", "Tern", "against", "ratio", "target", "met"],
            *([line.title, cell(line.values(results)), *comparison(line), *verdict(line, results)]
              for line in lines)]


def on_networks(lines: list[Line], results: Results) -> Table:
    return [["network", "Tern", *(PEERS[rival] for rival in RIVALS), "target", "met"],
            *([line.title, *(cell(line.values(results, whose)) for whose in ("", *RIVALS)),
               *verdict(line, results)] for line in lines)]


def layout(table: Table, markdown: bool) -> str:
    if markdown:
        head, *body = (f"| {' | '.join(cells)} |" for cells in table)
        return "\n".join([head, "|" + "---|" * len(table[0]), *body])
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join("  ".join([title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
                     for title, *cells in table)


def describe(method: Method) -> str:
    plan = method.plan
    rounds = f"{plan.rounds} interleaved rounds" if plan.rounds > 1 else "one round"
    only = f"The rows {', '.join(plan.rows)} are from {method.origin}. " if method.origin else ""
    if not only and plan.rounds > 1 and plan.measure == CLOCK and all(ROWS[row].noisy for row in plan.rows):
        only = f"The rows {', '.join(plan.rows)} have rounds of their own. "
    if plan.measure == SIMULATION:
        return f"{only}By simulation: {plan.rounds} seeds of {method.machine}, on {method.wire}."
    how = {NATIVE: "Natively", ROUTED: f"By {CLOCK}"}.get(plan.measure, f"By {plan.measure}")
    return (f"{only}{how}: {rounds} across "
            f"{method.wire}, on Linux {method.kernel}. "
            f"The figures come from {method.source}: {method.machine}.")


def report(results: Results, markdown: bool = False) -> str:
    lines = lines_in(results)
    shaped = [line for line in lines if ROWS[line.row].shapes_network]
    plain = [line for line in lines if line not in shaped and not ROWS[line.row].table]
    tables = (against_rivals("work", [line for line in plain if not ROWS[line.row].one_machine], results),
              against_itself([line for line in plain if ROWS[line.row].one_machine], results),
              on_networks(shaped, results),
              *(against_rivals(name, [line for line in lines if ROWS[line.row].table == name], results)
                for name in SUBJECTS))
    verdicts = [line.met(results) for line in lines]
    notes = [f"{verdicts.count(True)} targets met, and {verdicts.count(False)} missed. "
             "A cell is the median of its rounds, and their range.",
             *(f"No figure for {PEERS[sample.peer]} in {sample.row}, by {sample.measure}: {sample.failure}"
               for sample in results.samples if sample.failure),
             *map(describe, results.methods),
             f"Commit {results.commit}, on {results.date}. No RDMA card was tried."]
    return "\n\n".join([*(layout(table, markdown) for table in tables if len(table) > 1),
                        "\n".join(f"- {note}" if markdown else note for note in notes)])
