# SPDX-License-Identifier: GPL-2.0-only
"""Lossy, slow, long and many-path networks. Both ends are in one guest, with the tests' routers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import storage, traffic
from .flows import flows
from .machine import Failure
from .testbed import Testbed, Values

MBIT = 1e6 / 8
PATH_RATE, PATH_BUFFER = 10, 40_000
LINK_RATE, LINK_BUFFER = 50, 200_000
LONG_RATE, DELAY_MS = 100, 20
SENDERS = 8
SRD_MESSAGE = 1400
ROUGH = "delay 1ms 1ms loss 3% duplicate 1% corrupt 1%"


def shell(bed: Testbed, commands: str, undo: str = "") -> str:
    """Runs functions of the tests' library."""
    def command(text: str) -> list[str]:
        return ["bash", "-c", f'. "$TOP/tests/lib.sh"; strict; {text}']

    output = bed.client.machine.run(command(commands))
    if undo:
        bed.client.machine.defer(command(undo))
    return output


def one_in(bed: Testbed, packets: int, action: str) -> None:
    for end in bed.ends:
        bed.client.machine.change(["tc", "qdisc", "add", "dev", end.netdev, "ingress"],
                                  ["tc", "qdisc", "del", "dev", end.netdev, "ingress"])
        bed.client.machine.run(["tc", "filter", "add", "dev", end.netdev, "ingress", "matchall", "action",
                                "pass", "random", "netrand", action, str(packets)])


def light_loss(bed: Testbed, verb: str) -> Values:
    """The processors set the pace, so the loss-free run pays for the filter too."""
    def goodput(action: str) -> float:
        with bed.scope():
            one_in(bed, 100, action)
            return flows(bed, 2 * bed.seconds, verb=verb).settled()[0]

    traffic.single_packets(bed)
    return {"clean bytes/s": goodput("pass"), "bytes/s": goodput("drop")}


def heavy_loss(bed: Testbed) -> Values:
    traffic.single_packets(bed)
    return storage.verified(bed, lambda: one_in(bed, 20, "drop"))


def shape(bed: Testbed, commands: str) -> None:
    shell(bed, commands, undo="in_routers 'qdisc del dev LINK root'")


def roughen(bed: Testbed) -> None:
    shape(bed, f"in_routers 'qdisc add dev LINK root netem {ROUGH}'")


@contextmanager
def checked_packets(bed: Testbed) -> Iterator[None]:
    """Single packets with real checksums. On veth, TCP otherwise neither computes nor checks any."""
    def bad_checksums() -> int:
        return int(bed.client.machine.run(["nstat", "-asz", "TcpInCsumErrors"]).split()[-2])

    traffic.single_packets(bed)
    for end in bed.ends:
        end.machine.change(["ethtool", "-K", end.netdev, "tx", "off", "rx", "off"],
                           ["ethtool", "-K", end.netdev, "tx", "on", "rx", "on"])
    before = bad_checksums()
    yield
    if bed.peer == "tcp" and bad_checksums() == before:
        raise Failure("TCP found no damaged packet")


def rough_storage(bed: Testbed) -> Values:
    with checked_packets(bed):
        return storage.verified(bed, lambda: roughen(bed))


def rough_goodput(bed: Testbed, verb: str) -> Values:
    with checked_packets(bed):
        roughen(bed)
        timeline = flows(bed, 6 * bed.seconds, verb=verb)
    if timeline.errors:
        raise Failure("the QP failed")
    return {"bytes/s": timeline.settled()[0]}


def many_paths(bed: Testbed) -> Values:
    killed = 0.0

    def kill_one() -> None:
        nonlocal killed
        before = shell(bed, "path_bytes").split()
        time.sleep(3 * bed.seconds)
        # The busiest, so that a peer which uses only one path loses it.
        moved = [int(b) - int(a) for a, b in zip(before, shell(bed, "path_bytes").split())]
        link = f"p{moved.index(max(moved))}"
        killed = time.monotonic()
        shell(bed, f"kill_path {link}", undo=f"revive_path {link}")

    shape(bed, f"slow_links {PATH_RATE}mbit {PATH_BUFFER}")
    one, = flows(bed, 2 * bed.seconds).settled()
    shell(bed, "paths 4", undo="paths 1")
    timeline = flows(bed, 3 * bed.seconds + 3.5, meanwhile=kill_one)
    return {"one bytes/s": one, "bytes/s": timeline.rates(killed - 2 * bed.seconds, killed)[0],
            "after bytes/s": timeline.rates(killed + 1, killed + 2)[0], "errors": timeline.errors}


def srd_paths(bed: Testbed) -> Values:
    def goodput() -> float:
        return flows(bed, 2 * bed.seconds, verb="send", size=SRD_MESSAGE).only_rate()

    shape(bed, f"slow_links {PATH_RATE}mbit {PATH_BUFFER}")
    one = goodput()
    shell(bed, "paths 4", undo="paths 1")
    return {"one bytes/s": one, "bytes/s": goodput()}


def dropped_and_sent(bed: Testbed) -> tuple[int, int]:
    words = bed.client.machine.run(["tc", "-n", "left", "-s", "qdisc", "show", "dev", "p0", "root"]).split()
    return int(words[words.index("(dropped") + 1].strip(",")), int(words[words.index("pkt") - 1])


def incast(bed: Testbed, links: str) -> Values:
    """Only Tern counts what it resends. The others have resent at least what the link dropped."""
    def counts() -> tuple[int, int]:
        if bed.peer == "tern":
            return bed.client.counter("resent_pkts"), bed.client.counter("sent_pkts")
        dropped, sent = dropped_and_sent(bed)
        return dropped, dropped + sent

    shape(bed, f"{links} {LINK_RATE}mbit {LINK_BUFFER}")
    before = counts()
    rates = flows(bed, 8 * bed.seconds, SENDERS).settled()
    resent, sent = (after - earlier for after, earlier in zip(counts(), before))
    return {"used": sum(rates) / (LINK_RATE * MBIT), "resent": resent / sent,
            "fairness": sum(rates) ** 2 / (SENDERS * sum(rate ** 2 for rate in rates) or 1)}


def beside_tcp(bed: Testbed) -> Values:
    shape(bed, f"slow_links {LINK_RATE}mbit {LINK_BUFFER}")
    ours, theirs = flows(bed, 8 * bed.seconds, beside=1).settled()
    return {"share": ours / (ours + theirs)}


def long_link(bed: Testbed) -> Values:
    shape(bed, f"in_routers 'qdisc add dev LINK root netem delay {DELAY_MS}ms rate {LONG_RATE}mbit'")
    return {"used": flows(bed, 4 * bed.seconds).settled()[0] / (LONG_RATE * MBIT)}
