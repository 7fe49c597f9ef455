# SPDX-License-Identifier: GPL-2.0-only
"""Small messages through libtern and through the stock provider. Both post by system calls."""

from collections.abc import Callable

from . import traffic
from .machine import Failure
from .testbed import LIBTERN_PEERS, Testbed, Values


def checked(bed: Testbed, run: Callable[[], Values]) -> Values:
    """libtern stands aside silently if it must. Only libtern reports the device's clock."""
    report = bed.client.machine.run([*traffic.environment(bed.peer, bed.client), "ibv_devinfo", "-v",
                                     "-d", bed.client.device], bed.time_limit)
    if ("hca_core_clock" in report) != (bed.peer in LIBTERN_PEERS):
        raise Failure("programs do not get the provider that this peer stands for")
    return run()


def rate(bed: Testbed, verb: str) -> Values:
    return checked(bed, lambda: traffic.rdma_stream(bed, verb, traffic.SMALL))


def latency(bed: Testbed) -> Values:
    return checked(bed, lambda: traffic.latency(bed))
