# SPDX-License-Identifier: GPL-2.0-only
"""The lines of the report: each one's figure, what it is compared with, and its target."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from .bystander import NEIGHBOURS
from .network import DELAY_MS, LINK_RATE, LONG_RATE, SENDERS
from .results import Results
from .rows import CLOCK, INSTRUCTIONS, NATIVE, ROUTED, SIMULATION, VERBS
from .scale import BUSY_QPS, IDLE_QPS
from .testbed import PEERS, Values

Figure = Callable[[Values], float]

RELATIONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
RIVALS = ("rxe", "tcp")
BASE = "base"


@dataclass(frozen=True)
class Target:
    relation: str
    bound: float
    # A rival or BASE bounds the ratio to it. Otherwise the figure itself is bounded.
    against: str = ""

    def __str__(self) -> str:
        unit = PEERS.get(self.against, "x" if self.against else "")
        return f"{self.relation} {self.bound:.4g} {unit}".strip()


@dataclass(frozen=True)
class Line:
    title: str
    measure: str
    row: str
    figure: Figure
    targets: tuple[Target, ...] = ()
    peer: str = "tern"
    # For a line that compares Tern with itself: with what, and that figure.
    base: tuple[str, Figure] | None = None
    rivals: tuple[str, ...] = RIVALS

    def values(self, results: Results, whose: str = "") -> list[float]:
        """Tern's, a rival's or the base's. If any round failed, the others would flatter, so none."""
        figure = self.base[1] if whose == BASE and self.base else self.figure
        samples = results.of(self.measure, self.row, whose if whose in self.rivals else self.peer)
        if any(sample.failure for sample in samples) or (whose == BASE and not self.base):
            return []
        return [figure(sample.values) for sample in samples]

    def ratio(self, results: Results, against: str) -> float | None:
        ours, theirs = self.values(results), self.values(results, against)
        return median(ours) / median(theirs) if ours and theirs and median(theirs) else None

    def meets(self, results: Results, target: Target) -> bool | None:
        if target.against:
            value = self.ratio(results, target.against)
        elif values := self.values(results):
            # "None at all" is about every round, and a median would hide one.
            value = max(values) if target.relation == "=" else median(values)
        else:
            value = None
        return None if value is None else bool(RELATIONS[target.relation](value, target.bound))

    def met(self, results: Results) -> bool | None:
        verdicts = [self.meets(results, target) for target in self.targets]
        if False in verdicts:
            return False
        return True if verdicts and None not in verdicts else None


def value(name: str, unit: float = 1) -> Figure:
    return lambda values: values[name] / unit


def polled(name: str) -> Figure:
    """RDMA's programs always poll. TCP's are measured both ways."""
    return lambda values: values.get(f"polled {name}", values[name])


def cost(rate: str) -> Figure:
    """Under -icount shift=0, a second of the guest's time is 10^9 instructions."""
    return lambda values: 1e9 / values[rate]


def of_rxe(relation: str, bound: float) -> tuple[Target]:
    return (Target(relation, bound, "rxe"),)


def of_tcp(relation: str, bound: float) -> tuple[Target]:
    return (Target(relation, bound, "tcp"),)


def of_base(relation: str, bound: float) -> tuple[Target]:
    return (Target(relation, bound, BASE),)


def linear(title: str, row: str, usual: str) -> Line:
    return Line(title, INSTRUCTIONS, row, value("ns each"), of_base("<=", 1.25),
                base=(usual, value("usual ns each")))


def quotient(top: str, bottom: str, unit: float = 1) -> Figure:
    return lambda values: values[top] / values[bottom] / unit if values[bottom] else 0


def incast(row: str, kind: str) -> list[Line]:
    title = f"{SENDERS} senders into {LINK_RATE} Mb/s, {kind}"
    return [Line(f"{title}: goodput, %", ROUTED, row, value("used", 0.01), (Target(">=", 85),)),
            Line(f"{title}: Jain's index", ROUTED, row, value("fairness"), (Target(">=", 0.9),)),
            Line(f"{title}: resent, %", ROUTED, row, value("resent", 0.01), (Target("<", 2),))]


def on_long_path(verb: str, mtu: int) -> list[Line]:
    def line(what: str, name: str, unit: float, target: Target) -> Line:
        return Line(f"10 Gb/s and 2 ms, {verb.upper()}, MTU {mtu}{what}", SIMULATION, "long-path",
                    value(f"{verb} {mtu} {name}", unit), (target,))

    return [line(": % of the link", "clean used", 0.01, Target(">=", 90)),
            line(", lossy: % of the link", "lossy used", 0.01, Target(">=", 90)),
            line(", lossy: backlog, MiB", "lossy backlog", 1 << 20, Target("<", 8))]


def beside_neighbours(row: str, where: str) -> list[Line]:
    def line(what: str, name: str, *targets: Target) -> Line:
        return Line(f"64 B beside {NEIGHBOURS} greedy ones {where}, {what}, ms", CLOCK, f"bystander-{row}",
                    value(name, 1e3), targets, rivals=("tcp",))

    return [line("median", "median us", Target("<=", 3, "tcp")), line("p99", "p99 us")]


def on_link(link: str, suffix: str, native: tuple[Target, ...], instructions: tuple[Target, ...] = (),
            peer: str = "tern") -> list[Line]:
    return [*(Line(f"{link}: native {verb.upper()}, MB/s", NATIVE, f"{verb}-{suffix}", MB_S, native, peer)
              for verb in VERBS),
            *(Line(f"{link}: {verb.upper()}, instructions/byte", INSTRUCTIONS, f"{verb}-{suffix}", PER_BYTE,
                   instructions, peer) for verb in VERBS)]


def in_one_device(verb: str) -> list[Line]:
    row, title = f"{verb}-local", f"1 MiB {verb.upper()} within one device"
    return [Line(f"native: {title}, MB/s", NATIVE, row, MB_S, of_base(">=", 0.6),
                 base=("memcpy()", value("memcpy bytes/s", 1e6))),
            Line(f"{title}, instructions/byte", INSTRUCTIONS, row, PER_BYTE,
                 base=("memcpy()", cost("memcpy bytes/s")))]


def nvme(row: str, what: str) -> list[Line]:
    small = "random" in row
    return [Line(f"native: NVMe-oF {what}s, {'thousands/s' if small else 'MB/s'}", NATIVE, row,
                 THOUSANDS if small else MB_S, of_tcp(">=", 1.2)),
            Line(f"NVMe-oF {what}{', instructions' if small else 's, instructions/byte'}", INSTRUCTIONS, row,
                 PER_MESSAGE if small else PER_BYTE, of_tcp("<=", 1 / 1.2))]


def on_other_type(work: str, row: str, peer: str, share_of_tcp: float = 0) -> list[Line]:
    targets = of_tcp(">=", share_of_tcp) if share_of_tcp else ()
    rivals = RIVALS if peer == "ib" else ("tcp",)
    return [Line(f"native: {work}, MB/s", NATIVE, row, MB_S, targets, peer, rivals=rivals),
            Line(f"{work}, instructions/byte", INSTRUCTIONS, row, PER_BYTE, (), peer, rivals=rivals)]


def on_infiniband(title: str, row: str, figure: Figure, *targets: Target) -> Line:
    return Line(title, CLOCK, f"ib-{row}", figure, targets, "ib")


def on_iwarp(crc: bool) -> list[Line]:
    """Against siw with the same setting."""
    setting, peer, siw = ("CRC", "iwarp", "siw-crc") if crc else ("no CRC", "iwarp-no-crc", "siw")

    def line(title: str, row: str, figure: Figure, *targets: Target, measure: str = CLOCK) -> Line:
        return Line(f"{setting}: {title}", measure, f"iwarp-{row}", figure, targets, peer,
                    rivals=(siw, "tcp"))

    return [*(line(f"native 1 MiB {verb.upper()}, MB/s", verb, MB_S, *(of_tcp(">=", 0.9) if crc else ()),
                   measure=NATIVE) for verb in ("write", "read")),
            *(line(f"1 MiB {verb.upper()}, instructions/byte", verb, PER_BYTE, measure=INSTRUCTIONS)
              for verb in ("write", "read")),
            line("64 B SEND, instructions", "rate", PER_MESSAGE, measure=INSTRUCTIONS),
            line("64 B round trip, instructions", "round-trip", ROUND_TRIP, measure=INSTRUCTIONS),
            line("NVMe-oF 4 KiB random read, instructions", "nvme", PER_MESSAGE, measure=INSTRUCTIONS),
            line("1 MiB WRITE, MB/s", "write", MB_S, Target(">=", 3, siw),
                 *(() if crc else (Target(">=", 0.5, "tcp"),))),
            line("1 MiB READ, MB/s", "read", MB_S),
            line("64 B SENDs, thousands/s", "rate", THOUSANDS),
            line("64 B latency, median, µs", "latency", value("median us"), Target("<", 1, siw)),
            line("64 B latency, p99, µs", "latency", value("p99 us")),
            line("NVMe-oF 4 KiB random reads, thousands/s", "nvme", THOUSANDS)]


def bypassing(name: str, peer: str) -> list[Line]:
    """Bypass is to be no slower than system calls, within each measure's noise. SRD cannot make any."""
    def line(title: str, row: str, figure: Figure, relation: str, bound: float, measure: str = CLOCK) -> Line:
        return Line(f"{name}: 64 B {title}", measure, f"bypass-{row}", figure,
                    () if peer == "srd" else (Target(relation, bound, "calls"),), peer, rivals=("calls",))

    lines = [line("READs, thousands/s", "read", THOUSANDS, ">=", 0.9),
             line("READ latency, median, µs", "read-latency", value("median us"), "<=", 1.1),
             line("SENDs, no CPU to spare, thousands/s", "send", THOUSANDS, ">=", 0.9),
             line("SEND latency, no CPU to spare, median, µs", "latency", value("median us"), "<=", 1.1)]
    if peer == "srd":
        return lines
    return [line("WRITEs, thousands/s", "write", THOUSANDS, ">=", 0.9), *lines,
            line("SEND on one CPU, instructions", "send", PER_MESSAGE, "<=", 1.02, INSTRUCTIONS),
            line("round trip on one CPU, instructions", "latency", ROUND_TRIP, "<=", 1.02, INSTRUCTIONS)]


def by_provider(title: str, row: str, figure: Figure, peer: str = "own", stock: str = "stock") -> Line:
    return Line(f"{title}, instructions", INSTRUCTIONS, f"provider-{row}", figure, (Target("<=", 1, stock),),
                peer, rivals=(stock,))


MB_S, THOUSANDS = value("bytes/s", 1e6), value("messages/s", 1e3)
PER_BYTE, PER_MESSAGE = cost("bytes/s"), cost("messages/s")
ROUND_TRIP = value("round trip us", 1e-3)
AHEAD = (Target(">", 1, "rxe"), Target(">", 1, "tcp"))
QUICKER = (Target("<=", 0.5, "rxe"), Target("<", 1, "tcp"))

# Some lines by the clock are measured only between two hosts, and some are only found in the data of
# earlier versions.
LINES = [
    *(Line(f"native: 1 MiB {verb.upper()}, MB/s", NATIVE, verb, MB_S, of_tcp(">=", 1.1)) for verb in VERBS),
    *(Line(f"native: {verb.upper()} with bursts off, MB/s", NATIVE, verb, MB_S, peer="no-bursts")
      for verb in VERBS),
    *(Line(f"1 MiB {verb.upper()}, instructions/byte", INSTRUCTIONS, verb, PER_BYTE,
           of_rxe("<=", 1 / 6) + of_tcp("<=", 1.7)) for verb in VERBS),
    *on_link("MTU 9000", "jumbo", of_tcp(">=", 1.3)),
    *on_link("segmented and merged", "gro", of_tcp(">=", 1), of_tcp("<=", 1.3)),
    *on_link("plain packets", "plain", (), of_rxe("<=", 0.5), "no-bursts"),
    *(line for verb in VERBS for line in in_one_device(verb)),
    *nvme("nvme-random", "4 KiB random read"),
    *nvme("nvme-random-write", "4 KiB random write"),
    *nvme("nvme-read", "128 KiB read"),
    *nvme("nvme-write", "128 KiB write"),

    Line("64 B round trip, instructions", INSTRUCTIONS, "round-trip", ROUND_TRIP, of_tcp("<=", 1), "own"),
    Line("the same, with the stock provider", INSTRUCTIONS, "round-trip", ROUND_TRIP, peer="stock"),
    Line("64 B WRITE in a stream, instructions", INSTRUCTIONS, "small-writes", PER_MESSAGE, of_rxe("<=", 0.1),
         "own"),
    Line("the same, posted in lists of 32", INSTRUCTIONS, "small-write-lists", PER_MESSAGE, of_rxe("<=", 0.1),
         "own"),
    Line("64 B latency, both polling, median, µs", CLOCK, "ping", value("median us"), of_tcp("<", 1), "own"),
    Line("64 B latency, both polling, p99, µs", CLOCK, "ping", value("p99 us"), peer="own"),
    Line("the median, with the stock provider", CLOCK, "ping", value("median us"), peer="stock"),

    Line("64 B SEND, instructions", INSTRUCTIONS, "rate", PER_MESSAGE),
    Line("1 MiB SEND, MB/s", CLOCK, "send", MB_S),
    Line("1 MiB WRITE, MB/s", CLOCK, "write", MB_S, of_rxe(">=", 4)),
    Line("1 MiB READ, MB/s", CLOCK, "read", MB_S, of_rxe(">=", 4)),
    Line("64 B SENDs, thousands/s", CLOCK, "rate", THOUSANDS, of_rxe(">=", 3)),
    Line("64 B latency, median, µs", CLOCK, "latency", value("median us"), QUICKER),
    Line("64 B latency, p99, µs", CLOCK, "latency", value("p99 us"), QUICKER),
    Line("the median, if TCP polls too", CLOCK, "latency", polled("median us"), (Target("<", 1, "tcp"),)),
    Line("the p99, if TCP polls too", CLOCK, "latency", polled("p99 us"), (Target("<", 1, "tcp"),)),
    Line("NVMe-oF 4 KiB random reads, thousands/s", CLOCK, "nvme-random", THOUSANDS, AHEAD),
    Line("NVMe-oF 128 KiB reads, MB/s", CLOCK, "nvme-read", MB_S, AHEAD),
    Line("NVMe-oF 128 KiB writes, MB/s", CLOCK, "nvme-write", MB_S, AHEAD),
    Line("NVMe-oF 4 KiB random writes, thousands/s", CLOCK, "nvme-random-write", THOUSANDS, AHEAD),
    *(Line(f"bursts off: {verb.upper()}, MB/s", CLOCK, verb, MB_S, of_rxe(">=", 1.5), "no-bursts")
      for verb in VERBS),
    *(Line(f"bursts off: {verb.upper()}, instructions/byte", INSTRUCTIONS, verb, PER_BYTE, peer="no-bursts")
      for verb in VERBS),

    *on_iwarp(crc=True),
    *on_iwarp(crc=False),

    *on_other_type("1 MiB WRITE", "ib-write", "ib", 0.7),
    *on_other_type("1 MiB READ", "ib-read", "ib", 0.7),
    *on_other_type("1 MiB WRITE at MTU 9000", "ib-jumbo", "ib"),
    Line("64 B round trip, instructions", INSTRUCTIONS, "ib-latency", ROUND_TRIP, peer="ib"),
    on_infiniband("1 MiB WRITE, MTUs 1024 and 1500, MB/s", "write", MB_S, Target(">=", 2, "rxe")),
    on_infiniband("1 MiB READ, MTUs 1024 and 1500, MB/s", "read", MB_S, Target(">=", 2, "rxe")),
    on_infiniband("1 MiB WRITE, MTUs 4096 and 9000, MB/s", "jumbo", MB_S, Target(">=", 2, "rxe")),
    on_infiniband("64 B latency, median, µs", "latency", value("median us")),

    *on_other_type("1 MiB READ", "srd-read", "srd", 0.8),

    by_provider("64 B SEND in a stream", "send", PER_MESSAGE),
    by_provider("64 B READ in a stream", "read", PER_MESSAGE),
    by_provider("64 B SEND in a ping-pong", "latency", value("median us", 1e-3)),
    by_provider("iWARP: 64 B SEND in a stream", "iwarp", PER_MESSAGE, "own-iwarp", "iwarp"),

    *bypassing("RC under libtern", "libtern"),
    *bypassing("SRD", "srd"),

    Line("64 B latency beside bulk, median, µs", CLOCK, "beside", value("median us"), of_base("<=", 3),
         base=("idle", value("idle median us"))),
    Line("64 B latency beside bulk, p99, µs", CLOCK, "beside", value("p99 us"),
         base=("idle", value("idle p99 us"))),
    Line("the bulk meanwhile, MB/s", CLOCK, "beside", value("bulk bytes/s", 1e6)),
    Line(f"{BUSY_QPS:,} busy QPs, MB/s", CLOCK, "busy", MB_S, of_base(">=", 0.8),
         base=("one QP", value("one bytes/s", 1e6))),
    Line(f"{BUSY_QPS:,} busy QPs, least share/mean", CLOCK, "busy", value("least share"),
         (Target(">=", 0.8),)),
    Line(f"{BUSY_QPS:,} busy QPs, packets resent", CLOCK, "busy", value("resent"), (Target("=", 0),)),
    Line(f"{BUSY_QPS:,} busy QPs, instructions/byte", INSTRUCTIONS, "busy", PER_BYTE,
         base=("one QP", cost("one bytes/s"))),
    Line("two QPs on two cores, MB/s", CLOCK, "cores", MB_S, of_base(">=", 1.7),
         base=("one core", value("one bytes/s", 1e6))),
    Line(f"{IDLE_QPS:,} idle QPs, % of a CPU", INSTRUCTIONS, "idle", value("busy share", 0.01),
         base=("no QPs", value("base busy share", 0.01))),
    Line(f"{IDLE_QPS:,} idle QPs, % of a CPU added", INSTRUCTIONS, "idle",
         lambda values: 100 * max(0, values["busy share"] - values["base busy share"]), (Target("<", 0.01),)),
    Line(f"{IDLE_QPS:,} idle QPs, kernel bytes each", INSTRUCTIONS, "idle", value("kernel bytes each"),
         (Target("<", 4096),)),
    Line(f"{IDLE_QPS:,} idle QPs, ring bytes each", INSTRUCTIONS, "idle", value("ring bytes each")),
    linear("10,000 regions, instructions each", "regions", "1,000"),
    linear("a 160 MiB region, instructions/page", "region-size", "16 MiB"),
    linear("10,000 QPs, instructions each", "qps", "1,000"),
    linear("1,000 connections, instructions each", "connect", "100"),

    *beside_neighbours("1", "in a class of 1 Mb/s"),
    *beside_neighbours("100", "in a class of 100 Mb/s"),
    *beside_neighbours("shared-10", "on its own link of 10 Mb/s"),
    *beside_neighbours("shared-100", "on its own link of 100 Mb/s"),

    *(line for verb in ("write", "read") for line in (
        Line(f"1% loss, {verb.upper()}: MB/s", CLOCK, f"loss-{verb}", MB_S),
        Line(f"1% loss, {verb.upper()}: % of loss-free", CLOCK, f"loss-{verb}",
             quotient("bytes/s", "clean bytes/s", 0.01), (Target(">=", 70),)))),
    Line("5% loss, NVMe-oF verified: MB/s", CLOCK, "loss-nvme", MB_S, (Target(">=", 1, "tcp"),)),
    *(Line(f"rough network, {verb.upper()}: MB/s", ROUTED, f"rough-{verb}", MB_S, (Target(">=", 1, "tcp"),))
      for verb in ("write", "read")),
    Line("rough network, NVMe-oF verified writes: MB/s", ROUTED, "rough-nvme", value("write bytes/s", 1e6),
         (Target(">=", 1, "tcp"),)),
    Line("the same, with reading them back: MB/s", ROUTED, "rough-nvme", MB_S, (Target(">=", 1, "tcp"),)),
    Line("four paths: times one path", ROUTED, "paths", quotient("bytes/s", "one bytes/s"),
         (Target(">=", 3),)),
    Line("1 s after one dies: % of the other three", ROUTED, "paths",
         quotient("after bytes/s", "one bytes/s", 0.03), (Target(">=", 70),)),
    Line("QPs that failed of it", ROUTED, "paths", value("errors"), (Target("=", 0),)),
    Line("four paths, one SRD QP: times one path", ROUTED, "srd-paths", quotient("bytes/s", "one bytes/s"),
         (Target(">=", 3),), "srd"),
    *incast("incast", "no ECN"),
    *incast("incast-ecn", "ECN"),
    Line("beside one TCP flow: share, %", ROUTED, "sharing", value("share", 0.01),
         (Target(">=", 25), Target("<=", 75))),
    Line(f"{DELAY_MS} ms each way: % of {LONG_RATE} Mb/s", ROUTED, "delay", value("used", 0.01),
         (Target(">=", 80),)),
    *(line for verb in ("write", "read") for mtu in (1024, 4096) for line in on_long_path(verb, mtu)),
]


def lines_in(results: Results) -> list[Line]:
    """Those that have something to show. With no Tern in the run, its own lines show the rivals."""
    def shown(line: Line) -> bool:
        peers = (line.peer,) if line.peer in ("no-bursts", "stock") else (line.peer, *line.rivals)
        return any(results.of(line.measure, line.row, peer) for peer in peers)

    return [line for line in LINES if shown(line)]
