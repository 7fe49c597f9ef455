# SPDX-License-Identifier: GPL-2.0-only
"""Every row that can be measured: how, by which measures, and for whom."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import bypass, bystander, network, providers, scale, storage, traffic
from .testbed import BYPASS_PEERS, IWARP_PEERS, ROCE_PEERS, Testbed, Values
from .traffic import SMALL

# "routed" is by the clock too, in a guest whose wire runs through routers.
MEASURES = NATIVE, CLOCK, INSTRUCTIONS, ROUTED, SIMULATION = ("native", "clock", "instructions", "routed",
                                                              "simulation")
RIVALS = ("tern", "rxe", "tcp")
VERBS = ("write", "read", "send")


@dataclass(frozen=True)
class Row:
    run: Callable[[Testbed], Values]
    peers: tuple[str, ...]
    measures: tuple[str, ...]
    # Measures that are taken only between two hosts, or if both the row and the measure are named.
    extras: tuple[str, ...] = ()
    # For a measure that has other peers than `peers`.
    peers_by: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # By the clock, its rounds differ so much that it takes many short ones.
    noisy: bool = False
    needs_disk: bool = False
    one_machine: bool = False
    shapes_network: bool = False
    # A link type or a subject with a table of its own.
    table: str = ""

    def peers_in(self, measure: str) -> tuple[str, ...]:
        return self.peers_by.get(measure, self.peers)


def bulk(verb: str) -> Row:
    return Row(lambda bed: traffic.stream(bed, verb), RIVALS, (NATIVE, INSTRUCTIONS), (CLOCK,),
               {CLOCK: (*ROCE_PEERS, "tcp")})


def on_link(run: Callable[[Testbed, str], Values], verb: str, *measures: str,
            peers: tuple[str, ...] = RIVALS, table: str = "links") -> Row:
    return Row(lambda bed: run(bed, verb), peers, (NATIVE, *measures), (INSTRUCTIONS,), one_machine=True,
               table=table)


def in_one_device(verb: str) -> Row:
    return alone(lambda bed: traffic.in_one_device(bed, verb), NATIVE, INSTRUCTIONS)


def small(run: Callable[[Testbed], Values], *peers: str) -> Row:
    return Row(run, peers, (INSTRUCTIONS,), one_machine=True, table="small messages")


def nvme(pattern: str, size: int) -> Row:
    return Row(lambda bed: storage.fio(bed, pattern, size), RIVALS, (NATIVE, INSTRUCTIONS), (CLOCK,),
               needs_disk=True)


def alone(run: Callable[[Testbed], Values], measure: str, *extras: str, noisy: bool = False) -> Row:
    return Row(run, ("tern",), (measure,), extras, noisy=noisy, one_machine=True)


def shaped(run: Callable[[Testbed], Values], measure: str = ROUTED, needs_disk: bool = False) -> Row:
    return Row(run, RIVALS, (measure,), needs_disk=needs_disk, one_machine=True, shapes_network=True)


def beside_neighbours(mbits: int, shared: bool) -> Row:
    return Row(lambda bed: bystander.beside_neighbours(bed, mbits, shared), ("tern", "tcp"), (CLOCK,),
               one_machine=True, table="bystander")


def on_iwarp(run: Callable[[Testbed], Values], *measures: str, needs_disk: bool = False) -> Row:
    """The native kernel has no siw. By the clock, iWARP is compared with siw alone."""
    return Row(run, (*IWARP_PEERS, "tcp"), measures, (INSTRUCTIONS,) if NATIVE in measures else (),
               {NATIVE: ("iwarp", "iwarp-no-crc", "tcp"), CLOCK: tuple(IWARP_PEERS)}, noisy=True,
               needs_disk=needs_disk, one_machine=True, table="iWARP")


def on_infiniband(run: Callable[[Testbed, str], Values], verb: str) -> Row:
    return on_link(run, verb, peers=("ib", "tcp"), table="InfiniBand")


def bypassing(run: Callable[[Testbed, str], Values], verb: str) -> Row:
    peers = tuple(peer for peer in BYPASS_PEERS if (peer, verb) != ("srd", "write"))
    return Row(lambda bed: run(bed, verb), peers, (CLOCK, INSTRUCTIONS) if verb == "send" else (CLOCK,),
               peers_by={INSTRUCTIONS: ("libtern", "calls")}, noisy=True, one_machine=True, table="bypass")


def by_provider(run: Callable[[Testbed], Values], *peers: str) -> Row:
    return Row(run, peers or ("own", "stock"), (INSTRUCTIONS,), one_machine=True, table="provider")


def growth(what: str, usual: int) -> Row:
    return alone(lambda bed: scale.growth(bed, what, usual), INSTRUCTIONS)


ROWS = {
    **{verb: bulk(verb) for verb in VERBS},
    **{f"{verb}-jumbo": on_link(traffic.in_jumbo_frames, verb) for verb in VERBS},
    **{f"{verb}-gro": on_link(traffic.through_gro, verb, INSTRUCTIONS) for verb in VERBS},
    **{f"{verb}-plain": on_link(traffic.in_plain_packets, verb, INSTRUCTIONS, peers=("no-bursts", "rxe"))
       for verb in VERBS},
    **{f"{verb}-local": in_one_device(verb) for verb in VERBS},
    "rate": Row(lambda bed: traffic.stream(bed, "send", SMALL), RIVALS, (INSTRUCTIONS,), (CLOCK,)),
    "round-trip": small(providers.latency, "own", "stock", "rxe", "tcp"),
    "small-writes": small(lambda bed: providers.rate(bed, "write"), "own", "rxe"),
    "small-write-lists": small(lambda bed: providers.rate(bed, "write", "-l"), "own", "rxe"),
    "latency": Row(traffic.latency, RIVALS, (CLOCK,), noisy=True),
    "ping": Row(traffic.ping, ("own", "stock", "tcp"), (CLOCK,), noisy=True, one_machine=True,
                table="small messages"),
    "nvme-random": nvme("randread", 4 << 10),
    "nvme-random-write": nvme("randwrite", 4 << 10),
    "nvme-read": nvme("read", 128 << 10),
    "nvme-write": nvme("write", 128 << 10),
    "iwarp-write": on_iwarp(lambda bed: traffic.stream(bed, "write"), NATIVE),
    "iwarp-read": on_iwarp(lambda bed: traffic.stream(bed, "read"), NATIVE, INSTRUCTIONS),
    "iwarp-rate": on_iwarp(lambda bed: traffic.stream(bed, "send", SMALL), INSTRUCTIONS),
    "iwarp-round-trip": on_iwarp(traffic.ping, INSTRUCTIONS),
    "iwarp-latency": on_iwarp(traffic.ping, CLOCK),
    "iwarp-nvme": on_iwarp(lambda bed: storage.fio(bed, "randread", 4 << 10), INSTRUCTIONS, needs_disk=True),
    "ib-write": on_infiniband(traffic.stream, "write"),
    "ib-read": on_infiniband(traffic.stream, "read"),
    "ib-jumbo": on_infiniband(traffic.in_jumbo_frames, "write"),
    "ib-latency": Row(traffic.ping, ("ib", "rxe", "tcp"), (INSTRUCTIONS,), (CLOCK,), one_machine=True,
                      table="InfiniBand"),
    "srd-read": on_link(traffic.stream, "read", peers=("srd", "tcp"), table="SRD"),
    **{f"bypass-{verb}": bypassing(bypass.rate, verb) for verb in VERBS},
    "bypass-read-latency": bypassing(bypass.latency, "read"),
    "bypass-latency": bypassing(bypass.latency, "send"),
    "provider-send": by_provider(lambda bed: providers.rate(bed, "send")),
    "provider-read": by_provider(lambda bed: providers.rate(bed, "read")),
    "provider-latency": by_provider(providers.latency),
    "provider-iwarp": by_provider(lambda bed: providers.rate(bed, "send"), "own-iwarp", "iwarp"),
    "beside": alone(scale.beside_bulk, CLOCK),
    "busy": alone(scale.busy_qps, CLOCK, INSTRUCTIONS),
    "cores": alone(scale.two_cores, CLOCK, noisy=True),
    "idle": alone(scale.idle_qps, INSTRUCTIONS),
    "regions": growth("regions", 1000),
    "region-size": growth("pages", 4096),
    "qps": growth("qps", 1000),
    "connect": growth("connect", 100),
    **{f"bystander-{mbits}": beside_neighbours(mbits, shared=False) for mbits in (1, 100)},
    **{f"bystander-shared-{mbits}": beside_neighbours(mbits, shared=True) for mbits in (10, 100)},
    "loss-write": shaped(lambda bed: network.light_loss(bed, "write"), CLOCK),
    "loss-read": shaped(lambda bed: network.light_loss(bed, "read"), CLOCK),
    "loss-nvme": shaped(network.heavy_loss, CLOCK, needs_disk=True),
    "rough-write": shaped(lambda bed: network.rough_goodput(bed, "write")),
    "rough-read": shaped(lambda bed: network.rough_goodput(bed, "read")),
    "rough-nvme": shaped(network.rough_storage, needs_disk=True),
    "paths": shaped(network.many_paths),
    "srd-paths": Row(network.srd_paths, ("srd",), (ROUTED,), one_machine=True, shapes_network=True),
    "incast": shaped(lambda bed: network.incast(bed, "slow_links")),
    "incast-ecn": shaped(lambda bed: network.incast(bed, "marking_links")),
    "sharing": shaped(network.beside_tcp),
    "delay": shaped(network.long_link),
    # This row needs no testbed. simulation.py measures it.
    "long-path": alone(lambda bed: {}, SIMULATION),
}
