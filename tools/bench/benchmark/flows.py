# SPDX-License-Identifier: GPL-2.0-only
"""Endless transfers that sleep whenever they can, between two ends of one machine."""

from collections.abc import Callable
from dataclasses import dataclass

from .machine import Failure
from .testbed import Testbed


@dataclass
class Timeline:
    """At each tick, the time and the bytes that each flow has delivered. RDMA flows come first."""
    ticks: list[tuple[float, list[int]]]

    def rates(self, start: float, end: float = float("inf")) -> list[float]:
        """In bytes a second. A flow that has failed by the end has none."""
        span = [tick for tick in self.ticks if start <= tick[0] <= end]
        if len(span) < 2:
            raise Failure("the flows did not run long enough")
        (began, before), (ended, after) = span[0], span[-1]
        return [max(0, b - a) / (ended - began) for a, b in zip(before, after)]

    def settled(self) -> list[float]:
        """The rates, without the first quarter of the run."""
        return self.rates(self.ticks[len(self.ticks) // 4][0])

    def only_rate(self) -> float:
        """The settled rate of the one flow, which must not have failed."""
        rate, = self.settled()
        if self.errors or not rate:
            raise Failure("the QP failed" if self.errors else "the flow stood still")
        return rate

    @property
    def errors(self) -> int:
        return self.ticks[-1][1].count(-1)


def parse(lines: list[str]) -> Timeline:
    return Timeline([(float(when), [*map(int, done)]) for when, *done in map(str.split, lines)])


def flows(bed: Testbed, seconds: float, count: int = 1, verb: str = "write", size: int = 64 << 10,
          beside: int = 0, meanwhile: Callable[[], None] = lambda: None,
          as_neighbours: bool = False, options: tuple[str, ...] = ()) -> Timeline:
    """So many flows of the peer's kind, beside so many of TCP's.

    A bystander's neighbours share its CPU, and put up with a very slow link.
    """
    tcp = beside + (count if bed.peer == "tcp" else 0)
    rdma = [count, verb, size, *bed.devices] if bed.devices else []
    command = [*bed.wrapper,
               *bed.program("flows", *options, *["-p"] * as_neighbours, seconds, tcp, *bed.addresses, *rdma)]

    crossed = bed.watch_wire("rx" if verb == "read" and bed.peer != "tcp" else "tx")
    job = bed.client.machine.start(bed.client.pinned(command) if as_neighbours else command)
    meanwhile()
    timeline = parse(bed.client.machine.finish(job, bed.time_limit + seconds).splitlines())
    crossed(sum(timeline.ticks[-1][1]))
    return timeline


def within_device(bed: Testbed, seconds: float, verb: str, size: int) -> tuple[Timeline, float]:
    """One flow between two QPs of one device, and the bytes a second of memcpy() on its buffers."""
    end = bed.client
    *ticks, memcpy = bed.run(bed.program("flows", "-m", seconds, 0, end.address, end.address, 1, verb, size,
                                         *[end.device, end.gid] * 2)).splitlines()
    return parse(ticks), float(memcpy)
