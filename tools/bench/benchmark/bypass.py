# SPDX-License-Identifier: GPL-2.0-only
"""Posting with no system call. A server that only has its memory used leaves its CPU to the poller."""

from collections.abc import Callable

from . import traffic
from .machine import Failure
from .testbed import Testbed, Values


def polled(bed: Testbed, run: Callable[[], Values]) -> Values:
    before = bed.client.counter("poller_wakeups")
    values = run()
    if (bed.client.counter("poller_wakeups") == before) != (bed.peer == "calls"):
        raise Failure("the doorbells did not go the way that this peer stands for")
    return values


def rate(bed: Testbed, verb: str) -> Values:
    options = () if bed.has_one_cpu else ("-b", "-r") if verb == "send" else ("-b",)
    return polled(bed, lambda: traffic.checked_stream(bed, verb, traffic.SMALL, *options))


def latency(bed: Testbed, verb: str) -> Values:
    return polled(bed, lambda: traffic.ping(bed, "read" if verb == "read" else ""))
