# SPDX-License-Identifier: GPL-2.0-only
"""Every row that can be measured: how, by which measures, and for whom."""

from collections.abc import Callable
from dataclasses import dataclass

from . import bypass, bystander, network, providers, scale, storage, traffic
from .testbed import BYPASS_PEERS, IWARP_PEERS, ROCE_PEERS, Testbed, Values
from .traffic import MIB, SMALL

# "routed" is by the clock too, in a guest whose wire runs through routers.
MEASURES = NATIVE, CLOCK, INSTRUCTIONS, ROUTED = "native", "clock", "instructions", "routed"
RIVALS = ("tern", "rxe", "tcp")


@dataclass(frozen=True)
class Row:
    run: Callable[[Testbed], Values]
    peers: tuple[str, ...]
    measures: tuple[str, ...]
    # Measures that have no target, and are taken only if the row is asked for by name.
    extras: tuple[str, ...] = ()
    needs_disk: bool = False
    one_machine: bool = False
    shapes_network: bool = False
    # A link type or a subject with a table of its own.
    table: str = ""


def bulk(verb: str) -> Row:
    return Row(lambda bed: traffic.stream(bed, verb, MIB), (*ROCE_PEERS, "tcp"),
               (NATIVE, CLOCK, INSTRUCTIONS))


def nvme(pattern: str, size: int) -> Row:
    return Row(lambda bed: storage.fio(bed, pattern, size), RIVALS, (NATIVE, CLOCK), (INSTRUCTIONS,),
               needs_disk=True)


def alone(run: Callable[[Testbed], Values], measure: str, *extras: str) -> Row:
    return Row(run, ("tern",), (measure,), extras, one_machine=True)


def shaped(run: Callable[[Testbed], Values], measure: str = ROUTED, needs_disk: bool = False) -> Row:
    return Row(run, RIVALS, (measure,), needs_disk=needs_disk, one_machine=True, shapes_network=True)


def beside_neighbours(mbits: int, shared: bool) -> Row:
    return Row(lambda bed: bystander.beside_neighbours(bed, mbits, shared), ("tern", "tcp"), (CLOCK,),
               one_machine=True, table="bystander")


def on_iwarp(run: Callable[[Testbed], Values], *measures: str, needs_disk: bool = False) -> Row:
    return Row(run, (*IWARP_PEERS, "tcp"), (CLOCK, *measures), needs_disk=needs_disk, one_machine=True,
               table="iWARP")


def on_infiniband(run: Callable[[Testbed], Values]) -> Row:
    return Row(run, ("ib", "rxe"), (CLOCK,), one_machine=True, table="InfiniBand")


def bypassing(run: Callable[[Testbed, str], Values], verb: str) -> Row:
    peers = tuple(peer for peer in BYPASS_PEERS if (peer, verb) != ("srd", "write"))
    return Row(lambda bed: run(bed, verb), peers, (CLOCK,), one_machine=True, table="bypass")


def by_provider(run: Callable[[Testbed], Values], *peers: str) -> Row:
    return Row(run, peers or ("own", "stock"), (INSTRUCTIONS,), one_machine=True, table="provider")


def growth(what: str, usual: int) -> Row:
    return alone(lambda bed: scale.growth(bed, what, usual), INSTRUCTIONS)


ROWS = {
    "write": bulk("write"),
    "read": bulk("read"),
    "send": bulk("send"),
    "write-gro": Row(traffic.through_gro, RIVALS, (NATIVE, INSTRUCTIONS), one_machine=True, table="links"),
    "write-jumbo": Row(traffic.in_jumbo_frames, RIVALS, (NATIVE,), one_machine=True, table="links"),
    "rate": Row(lambda bed: traffic.stream(bed, "send", SMALL), RIVALS, (CLOCK, INSTRUCTIONS)),
    "latency": Row(traffic.latency, RIVALS, (CLOCK,)),
    "nvme-random": nvme("randread", 4 << 10),
    "nvme-read": nvme("read", 128 << 10),
    "nvme-write": nvme("write", 128 << 10),
    "iwarp-write": on_iwarp(lambda bed: traffic.stream(bed, "write", MIB)),
    "iwarp-read": on_iwarp(lambda bed: traffic.stream(bed, "read", MIB), INSTRUCTIONS),
    "iwarp-rate": on_iwarp(lambda bed: traffic.stream(bed, "send", SMALL), INSTRUCTIONS),
    "iwarp-latency": on_iwarp(traffic.latency),
    "iwarp-nvme": on_iwarp(lambda bed: storage.fio(bed, "randread", 4 << 10), needs_disk=True),
    "ib-write": on_infiniband(lambda bed: traffic.at_mtu(bed, "write", 1500, 1024)),
    "ib-read": on_infiniband(lambda bed: traffic.at_mtu(bed, "read", 1500, 1024)),
    "ib-jumbo": on_infiniband(lambda bed: traffic.at_mtu(bed, "write", 9000, 4096)),
    "ib-latency": on_infiniband(traffic.latency),
    **{f"bypass-{verb}": bypassing(bypass.rate, verb) for verb in ("write", "read", "send")},
    "bypass-read-latency": bypassing(bypass.latency, "read"),
    "bypass-latency": bypassing(bypass.latency, "send"),
    "provider-send": by_provider(lambda bed: providers.rate(bed, "send")),
    "provider-read": by_provider(lambda bed: providers.rate(bed, "read")),
    "provider-latency": by_provider(providers.latency),
    "provider-iwarp": by_provider(lambda bed: providers.rate(bed, "send"), "own-iwarp", "iwarp"),
    "beside": alone(scale.beside_bulk, CLOCK),
    "busy": alone(scale.busy_qps, CLOCK, INSTRUCTIONS),
    "cores": alone(scale.two_cores, CLOCK),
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
}
