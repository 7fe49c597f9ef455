# SPDX-License-Identifier: GPL-2.0-only
"""Small messages through libtern and through the stock provider. Both post by system calls."""

from collections.abc import Callable

from . import traffic
from .machine import Failure
from .testbed import LIBTERN_PEERS, OTHERS, Testbed, Values


def checked(bed: Testbed, run: Callable[[], Values]) -> Values:
    """libtern stands aside silently if it must. Only libtern reports the device's clock."""
    if bed.peer in OTHERS:
        return run()
    report = bed.client.machine.run([*bed.environment(bed.client), "ibv_devinfo", "-v",
                                     "-d", bed.client.device], bed.time_limit)
    if ("hca_core_clock" in report) != (bed.peer in LIBTERN_PEERS):
        raise Failure("programs do not get the provider that this peer stands for")
    return run()


def rate(bed: Testbed, verb: str, *options: str) -> Values:
    return checked(bed, lambda: traffic.checked_stream(bed, verb, traffic.SMALL, *options))


def latency(bed: Testbed) -> Values:
    return checked(bed, lambda: traffic.ping(bed))
