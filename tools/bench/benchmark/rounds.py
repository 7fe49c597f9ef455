# SPDX-License-Identifier: GPL-2.0-only
"""Takes the samples: in each round, every peer has a turn at every row."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from . import storage
from .machine import Failure
from .rows import ROWS
from .testbed import Testbed, Values

SHOWN_OF_ERROR = 1000


@dataclass
class Plan:
    measure: str
    rows: list[str]
    peers: list[str]
    rounds: int
    seconds: float

    def rows_of(self, peer: str) -> list[str]:
        return [row for row in self.rows if peer in ROWS[row].peers_in(self.measure)]


@dataclass
class Sample:
    measure: str
    row: str
    peer: str
    values: Values = field(default_factory=dict)
    failure: str = ""


class Rounds:
    def __init__(self, bed: Testbed, plan: Plan, keep: Callable[[Sample], None]) -> None:
        self.bed, self.plan, self.keep = bed, plan, keep
        # A row that has failed is dropped, so that a peer that hangs costs its time limit only once.
        self.left = {peer: plan.rows_of(peer) for peer in plan.peers}

    def give_up(self, peer: str, rows: list[str], error: Exception) -> None:
        if rows:
            print(f"\n{peer}, {' '.join(rows)}: {error!s:.{SHOWN_OF_ERROR}}", file=sys.stderr, flush=True)
        for row in rows:
            self.keep(Sample(self.plan.measure, row, peer, failure=str(error).splitlines()[0]))
        self.left[peer] = [row for row in self.left[peer] if row not in rows]

    def prepare(self) -> None:
        self.bed.load_for([peer for peer, rows in self.left.items() if rows])
        on_disk = {peer: [row for row in rows if ROWS[row].needs_disk] for peer, rows in self.left.items()}
        try:
            if peers := [peer for peer, rows in on_disk.items() if rows]:
                storage.prepare(self.bed, peers)
        except (Failure, OSError) as error:
            for peer, rows in on_disk.items():
                self.give_up(peer, rows, error)

    def take(self, peer: str, row: str) -> None:
        try:
            with self.bed.scope():
                values = ROWS[row].run(self.bed)
        except (Failure, OSError) as error:
            self.give_up(peer, [row], error)
        else:
            self.keep(Sample(self.plan.measure, row, peer, values))

    def turn(self, peer: str) -> None:
        try:
            with self.bed.turn_of(peer):
                for row in self.left[peer]:
                    self.take(peer, row)
        except (Failure, OSError) as error:
            self.give_up(peer, self.left[peer], error)

    def run(self) -> None:
        with self.bed.scope():
            self.prepare()
            for _ in range(self.plan.rounds):
                for peer in self.plan.peers:
                    if self.left[peer]:
                        self.turn(peer)
