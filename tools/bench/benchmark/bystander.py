# SPDX-License-Identifier: GPL-2.0-only
"""A quiet connection's latency beside greedy ones of its own kind, all on one CPU."""

import json
import time

from .flows import flows
from .machine import Failure
from .network import MBIT, shell
from .testbed import Testbed, Values, wait_for

NEIGHBOURS = 16
OWN_CLASS = 0x20
# The neighbours' windows and queues settle for so long, and they outlast the bystander by so much.
SETTLING, MARGIN = 1, 4


def beside_neighbours(bed: Testbed, mbits: int, shared: bool) -> Values:
    """The neighbours wait in a shaped band of the qdisc. The bystander has another band, unless `shared`."""
    client, seconds = bed.client, 2 * bed.seconds
    values: Values = {}
    ended = 0.0

    def backlog() -> bool | None:
        qdiscs = client.machine.run(["tc", "-s", "-j", "qdisc", "show", "dev", client.netdev, "root"])
        return bool(json.loads(qdiscs)[0]["backlog"]) or None

    def stand_by() -> None:
        nonlocal ended
        command = bed.program("bystander", seconds, 0 if shared else OWN_CLASS, *bed.addresses, *bed.devices)
        wait_for("the neighbours' queue", backlog)
        time.sleep(SETTLING)
        crossed = bed.watch_wire("tx")
        values.update(json.loads(client.machine.run(client.pinned(command), bed.time_limit)))
        ended = time.monotonic()
        crossed(seconds * mbits * MBIT / 2)

    shell(bed, f"""tc -batch - <<END
        qdisc add dev {client.netdev} root handle 1: prio bands 2 priomap {'1 ' * 16}
        qdisc add dev {client.netdev} parent 1:2 tbf rate {mbits}mbit burst 12k limit 4m
        filter add dev {client.netdev} parent 1: protocol ip u32 match ip tos {OWN_CLASS:#x} 0xfc flowid 1:1
END""", undo=f"tc qdisc del dev {client.netdev} root")
    timeline = flows(bed, SETTLING + seconds + MARGIN, NEIGHBOURS, meanwhile=stand_by, as_neighbours=True)
    if timeline.errors:
        raise Failure("a neighbour failed")
    if ended > timeline.ticks[-1][0]:
        raise Failure("the bystander was held up until its neighbours had ended")
    return values
