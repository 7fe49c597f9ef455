# SPDX-License-Identifier: GPL-2.0-only
"""Bandwidth, message rate and latency.

In a guest, our own programs drive both ends and check the data. Two hosts run perftest and tcp-ping.
TCP's streams are iperf3's in both.
"""

import json
import math

from .flows import flows, within_device
from .machine import Failure
from .testbed import PORT, End, Testbed, Values

MIB = 1 << 20
SMALL = 64
# flows reports ten times a second, and its first tick is left out.
LEAST_FLOW_SECONDS = {MIB: 0.5, SMALL: 0.3}


def perftest(bed: Testbed, command: list[str], pin: bool = False) -> list[float]:
    """The row of figures that the client prints."""
    def at(end: End) -> list[str]:
        whole = [*command, "-F", "-p", str(PORT), "-d", end.device, "-x", str(end.gid)]
        return end.pinned(whole) if pin else whole

    output = bed.pair(at(bed.server), [*at(bed.client), bed.server.address])
    for words in map(str.split, output.splitlines()):
        if len(words) >= 5 and words[0].isdigit():
            return [float(word) for word in words]
    raise Failure(f"perftest printed no figures\n{output}")


def perftest_stream(bed: Testbed, verb: str, size: int) -> Values:
    command = [f"ib_{verb}_bw", "-N", "-s", str(size), *(["-t", "16"] if size == MIB else [])]

    def run(count: int) -> tuple[Values, float]:
        crossed = bed.watch_wire("rx" if verb == "read" else "tx")
        figures = perftest(bed, [*command, "-n", str(count)])
        crossed(count * size)
        # Each of the two columns has too few digits at the other size.
        rate = figures[3] if size == MIB else figures[4] * 1e6
        if not rate:
            raise Failure("too slow for perftest to tell")
        return {"bytes/s": rate * size, "messages/s": rate}, count / rate

    return bed.paced(f"{verb} {size}", 32 if size == MIB else 5000, run)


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


def checked_stream(bed: Testbed, verb: str, size: int, *options: str) -> Values:
    seconds = max(bed.seconds, LEAST_FLOW_SECONDS[size])
    rate = flows(bed, seconds, verb=verb, size=size, options=options).only_rate()
    return {"bytes/s": rate, "messages/s": rate / size}


def stream(bed: Testbed, verb: str, size: int = MIB) -> Values:
    if bed.peer == "tcp":
        return tcp_stream(bed, verb, size)
    if not bed.is_one_machine:
        return perftest_stream(bed, verb, size)
    return checked_stream(bed, verb, size, *([] if bed.has_one_cpu else ["-b"]))


def in_one_device(bed: Testbed, verb: str) -> Values:
    timeline, memcpy = within_device(bed, max(bed.seconds, LEAST_FLOW_SECONDS[MIB]), verb, MIB)
    return {"bytes/s": timeline.only_rate(), "memcpy bytes/s": memcpy}


def in_jumbo_frames(bed: Testbed, verb: str) -> Values:
    for end in bed.ends:
        end.machine.adjust(f"/sys/class/net/{end.netdev}/mtu", "9000")
    return stream(bed, verb)


def single_packets(bed: Testbed, gro: str = "off") -> None:
    """The sender's kernel cuts bursts into packets, so that each one crosses the wire alone."""
    def offloads(end: End, segmentation: str, gro: str) -> list[str]:
        kinds = ("tso", "tx-udp-segmentation", "tx-gso-list")
        return ["ethtool", "-K", end.netdev, "gro", gro,
                *(word for kind in kinds for word in (kind, segmentation))]

    for end in bed.ends:
        end.machine.change(offloads(end, "off", gro), offloads(end, "on", "off"))


def through_gro(bed: Testbed, verb: str) -> Values:
    """As on most NICs, packets cross the wire singly, and the receiver's GRO merges them."""
    single_packets(bed, gro="on")
    return stream(bed, verb)


def in_plain_packets(bed: Testbed, verb: str) -> Values:
    """As to and from a card, packets cross the wire singly, and nothing merges them."""
    single_packets(bed)
    return stream(bed, verb)


def ping(bed: Testbed, mode: str = "") -> Values:
    """Unless the mode says otherwise, both ends poll if each has a CPU."""
    crossed = bed.watch_wire("tx")
    mode = mode or ("sleep" if bed.has_one_cpu else "poll")
    values: Values = json.loads(bed.run(bed.program("ping", mode, bed.seconds, *bed.addresses, *bed.devices)))
    crossed(100 * SMALL)
    return values


def perftest_latency(bed: Testbed) -> Values:
    def run(count: int) -> tuple[Values, float]:
        figures = perftest(bed, ["ib_send_lat", "-s", str(SMALL), "-n", str(count)], pin=True)
        return {"median us": figures[4], "p99 us": figures[7]}, 2e-6 * count * figures[5]

    return bed.paced("latency", 3000, run)


def tcp_latency(bed: Testbed) -> Values:
    def run(mode: str) -> Values:
        def at(end: End, *seconds: str) -> list[str]:
            return end.pinned([f"{end.programs}/tcp-ping", mode, bed.server.address, str(PORT), *seconds])

        values: Values = json.loads(bed.pair(at(bed.server), at(bed.client, str(bed.seconds))))
        return values

    return run("sleep") | {f"polled {name}": time for name, time in run("poll").items()}


def latency(bed: Testbed) -> Values:
    crossed = bed.watch_wire("tx")
    values = tcp_latency(bed) if bed.peer == "tcp" else perftest_latency(bed)
    crossed(100 * SMALL)
    return values
