# SPDX-License-Identifier: GPL-2.0-only
"""Bandwidth, message rate and latency: perftest for RDMA, and iperf3 and tcp-ping for TCP."""

import json
import math

from .flows import flows
from .machine import Failure
from .testbed import LIBTERN_PEERS, PORT, RNIC_PEERS, End, Testbed, Values

MIB = 1 << 20
SMALL = 64
# Keeps a client that has -R from overtaking its server; see tools/vm/head_start.c.
HEAD_START = "/usr/lib/head_start.so"


def path(peer: str, end: End) -> list[str]:
    if peer in RNIC_PEERS:
        return ["-R"]
    if peer == "srd":
        return ["-c", "SRD", "-x", "0"]
    return [] if peer == "ib" else ["-x", str(end.gid)]


def environment(peer: str, end: End) -> list[str]:
    """What goes before a verbs program's command."""
    settings = {f"LD_PRELOAD={HEAD_START}": peer in RNIC_PEERS,
                f"LD_PRELOAD={end.programs}/libtern.so": peer == "libtern",
                f"RDMAV_DRIVERS={end.programs}/libtern": peer in LIBTERN_PEERS}
    return ["env", *(setting for setting, applies in settings.items() if applies)]


def perftest(bed: Testbed, command: list[str], pin: bool = False) -> list[float]:
    """The row of figures that the client prints."""
    def at(end: End) -> list[str]:
        whole = [*environment(bed.peer, end), *command, "-F", "-p", str(PORT), "-d", end.device,
                 *path(bed.peer, end)]
        return end.pinned(whole) if pin else whole

    output = bed.pair(at(bed.server), [*at(bed.client), bed.server.address])
    for words in map(str.split, output.splitlines()):
        if len(words) >= 5 and words[0].isdigit():
            return [float(word) for word in words]
    raise Failure(f"perftest printed no figures\n{output}")


def rdma_stream(bed: Testbed, verb: str, size: int, *options: str) -> Values:
    command = [f"ib_{verb}_bw", "-N", "-s", str(size), *(["-t", "16"] if size == MIB else []), *options]
    if bed.has_one_cpu:
        command.append("-e")

    def run(count: int) -> tuple[Values, float]:
        crossed = bed.watch_wire("rx" if verb == "read" else "tx")
        figures = perftest(bed, [*command, "-n", str(count)])
        crossed(count * size)
        # Each of the two columns has too few digits at the other size.
        rate = figures[3] if size == MIB else figures[4] * 1e6
        if not rate:
            raise Failure("too slow for perftest to tell")
        return {"bytes/s": rate * size, "messages/s": rate}, count / rate

    return bed.paced(f"{verb} {size} {options}", 32 if size == MIB else 5000, run)


def tcp_stream(bed: Testbed, verb: str, size: int) -> Values:
    common = ["iperf3", "-p", str(PORT)]
    client = [*common, "-J", "-c", bed.server.address, "-B", bed.client.address, "-l", str(size),
              *(["-R"] if verb == "read" else [])]

    # Not -n: newer versions see that the count is reached only at the next whole second.
    crossed = bed.watch_wire("rx" if verb == "read" else "tx")
    report = json.loads(bed.pair([*common, "-s", "-1", "-B", bed.server.address],
                                 [*client, "-t", str(math.ceil(bed.seconds))]))
    if "error" in report:
        raise Failure(f"iperf3 failed: {report['error']}")
    total = report["end"]["sum_received"]
    crossed(total["bytes"])
    rate = total["bytes"] / total["seconds"]
    return {"bytes/s": rate, "messages/s": rate / size}


def stream(bed: Testbed, verb: str, size: int) -> Values:
    # perftest cannot sleep on WRITEs, and its clock does not work on a user-mode kernel.
    if bed.peer != "tcp" and (bed.measure == "native" or (verb == "write" and bed.has_one_cpu)):
        seconds = bed.seconds if bed.measure == "native" else 8 * bed.seconds
        rate, = flows(bed, seconds, verb=verb, size=size).settled()
        return {"bytes/s": rate, "messages/s": rate / size}
    return tcp_stream(bed, verb, size) if bed.peer == "tcp" else rdma_stream(bed, verb, size)


def set_mtu(bed: Testbed, mtu: int) -> None:
    for end in bed.ends:
        end.machine.adjust(f"/sys/class/net/{end.netdev}/mtu", str(mtu))


def in_jumbo_frames(bed: Testbed) -> Values:
    set_mtu(bed, 9000)
    return stream(bed, "write", MIB)


def through_gro(bed: Testbed) -> Values:
    """As on most NICs, the sender's kernel cuts bursts into packets, and the receiver's GRO merges them."""
    def offloads(end: End, segmentation: str, gro: str) -> list[str]:
        kinds = ("tso", "tx-udp-segmentation", "tx-gso-list")
        return ["ethtool", "-K", end.netdev, "gro", gro,
                *(word for kind in kinds for word in (kind, segmentation))]

    for end in bed.ends:
        end.machine.change(offloads(end, "off", "on"), offloads(end, "on", "off"))
    return stream(bed, "write", MIB)


def at_mtu(bed: Testbed, verb: str, interface_mtu: int, path_mtu: int) -> Values:
    """InfiniBand would use 4096 on any cable, so both MTUs are set."""
    with bed.scope():
        set_mtu(bed, interface_mtu)
        return rdma_stream(bed, verb, MIB, "-m", str(path_mtu))


def rdma_latency(bed: Testbed, verb: str) -> Values:
    def run(count: int) -> tuple[Values, float]:
        command = [f"ib_{verb}_lat", "-s", str(SMALL), "-n", str(count), *["-e"] * bed.has_one_cpu]
        figures = perftest(bed, command, pin=not bed.has_one_cpu)
        return {"median us": figures[4], "p99 us": figures[7]}, 2e-6 * count * figures[5]

    return bed.paced(f"{verb} latency", 3000, run)


def tcp_latency(bed: Testbed) -> Values:
    def ping(mode: str) -> Values:
        def at(end: End, *seconds: str) -> list[str]:
            return end.pinned([f"{end.programs}/tcp-ping", mode, bed.server.address, str(PORT), *seconds])

        values: Values = json.loads(bed.pair(at(bed.server), at(bed.client, str(bed.seconds))))
        return values

    return ping("sleep") | {f"polled {name}": time for name, time in ping("poll").items()}


def latency(bed: Testbed, verb: str = "send") -> Values:
    crossed = bed.watch_wire("tx")
    values = tcp_latency(bed) if bed.peer == "tcp" else rdma_latency(bed, verb)
    crossed(100 * SMALL)
    return values
