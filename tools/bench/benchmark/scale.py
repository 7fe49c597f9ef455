# SPDX-License-Identifier: GPL-2.0-only
"""What perftest cannot measure. verbs-bench drives both devices, so these need them in one machine."""

import json

from .testbed import Testbed, Values

MIB = 1 << 20
BUSY_QPS, BUSY_SIZE = 1000, 16 << 10
IDLE_QPS, IDLE_SECONDS = 10000, 1000


def verbs_bench(bed: Testbed, *arguments: object, limit: float | None = None) -> Values:
    values: Values = json.loads(bed.run(bed.program("verbs-bench", *bed.devices, *arguments), limit))
    return values


def writes(bed: Testbed, threads: int, qps: int, depth: int, size: int) -> Values:
    crossed = bed.watch_wire("tx")
    values = verbs_bench(bed, "busy", threads, qps, depth, size, bed.seconds)
    crossed(values["bytes"])
    return values


def beside_bulk(bed: Testbed) -> Values:
    crossed = bed.watch_wire("tx")
    values = verbs_bench(bed, "beside", bed.seconds)
    crossed(values["bulk bytes"])
    return values


def busy_qps(bed: Testbed) -> Values:
    def resent() -> int:
        return sum(end.counter("resent_pkts") for end in bed.ends)

    one = writes(bed, 1, 1, 64, BUSY_SIZE)
    before = resent()
    many = writes(bed, 1, BUSY_QPS, 2, BUSY_SIZE)
    return {**many, "one bytes/s": one["bytes/s"], "resent": resent() - before}


def two_cores(bed: Testbed) -> Values:
    one, two = (writes(bed, threads, 2, 4, MIB) for threads in (1, 2))
    return {"bytes/s": two["bytes/s"], "one bytes/s": one["bytes/s"]}


def idle_qps(bed: Testbed) -> Values:
    return verbs_bench(bed, "idle", IDLE_QPS, IDLE_SECONDS, limit=bed.time_limit + 5 * IDLE_SECONDS)


def growth(bed: Testbed, what: str, usual: int) -> Values:
    small, large = (verbs_bench(bed, what, count)["ns each"] for count in (usual, 10 * usual))
    return {"ns each": large, "usual ns each": small}
