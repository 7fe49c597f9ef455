# SPDX-License-Identifier: GPL-2.0-only
"""NVMe-oF: the kernel's target offers a RAM disk, and fio works on it through the kernel's host."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .machine import PATIENCE, Failure
from .testbed import PORT, End, Testbed, Values, wait_for

NVMET = "/sys/kernel/config/nvmet"
DISK_MIB = 64
VERIFIED_MIB = 8
QUEUE_DEPTH = 32
SERVICE = PORT + 1
# A shorter run is mostly fio's start, and the first thousand requests of a connection.
LEAST_SECONDS = 1
# Under user-mode Linux, two system calls take twice as long as all the rest of a 4 KiB request.
IN_BATCHES = [f"--iodepth_batch_submit={QUEUE_DEPTH // 2}", f"--iodepth_batch_complete_max={QUEUE_DEPTH}",
              f"--iodepth_batch_complete_min={QUEUE_DEPTH // 2}"]


def transport(peer: str) -> str:
    return "tcp" if peer == "tcp" else "rdma"


def prepare(bed: Testbed, peers: list[str]) -> None:
    """Loads the modules, and makes the RAM disk."""
    target = bed.server.machine
    if target.glob("/dev/ram0"):
        raise Failure("the server has a /dev/ram0 already")
    transports = sorted({transport(peer) for peer in peers})
    bed.client.machine.load(["-a", *(f"nvme-{name}" for name in transports)])
    target.load(["-a", *(f"nvmet-{name}" for name in transports)])
    target.load(["--first-time", "brd", "rd_nr=1", f"rd_size={DISK_MIB << 10}"])
    target.run(["dd", "if=/dev/urandom", "of=/dev/ram0", "bs=1M", f"count={DISK_MIB}", "oflag=direct",
                "iflag=fullblock", "conv=nocreat"], 2 * PATIENCE)


def offer(server: End, kind: str, nqn: str, host_nqn: str) -> None:
    machine = server.machine
    taken = {os.path.basename(path) for path in machine.glob(f"{NVMET}/ports/*")}
    port = f"{NVMET}/ports/{next(n for n in range(SERVICE, 1 << 16) if str(n) not in taken)}"
    subsystem, host = f"{NVMET}/subsystems/{nqn}", f"{NVMET}/hosts/{host_nqn}"

    for folder in (host, subsystem, f"{subsystem}/namespaces/1", port):
        machine.mkdir(folder)
    machine.symlink(host, f"{subsystem}/allowed_hosts/{host_nqn}")
    machine.write(f"{subsystem}/namespaces/1/device_path", "/dev/ram0")
    machine.write(f"{subsystem}/namespaces/1/enable", "1")
    address = {"adrfam": "ipv4", "traddr": server.address, "trtype": kind, "trsvcid": SERVICE}
    for name, value in address.items():
        machine.write(f"{port}/addr_{name}", str(value))
    machine.symlink(subsystem, f"{port}/subsystems/{nqn}")


def find_disk(client: End, nqn: str) -> str | None:
    """By the name that we made up for it, so it is never one of the host's own."""
    machine = client.machine
    for path in machine.glob("/sys/block/nvme*"):
        disk = os.path.basename(path)
        if (re.fullmatch(r"nvme\d+n\d+", disk) and machine.read(f"{path}/device/subsysnqn") == nqn
                and machine.glob(f"/dev/{disk}")):
            return f"/dev/{disk}"
    return None


@contextmanager
def connected(bed: Testbed) -> Iterator[str]:
    host_id = str(uuid.uuid4())
    nqn, host_nqn = (f"nqn.2014-08.org.nvmexpress:uuid:{name}" for name in (uuid.uuid4(), host_id))
    with bed.scope():
        offer(bed.server, transport(bed.peer), nqn, host_nqn)
        with bed.scope():
            bed.client.machine.defer(["nvme", "disconnect", "-n", nqn])
            bed.client.machine.run(["nvme", "connect", "-t", transport(bed.peer), "-n", nqn,
                                    "-w", bed.client.address, "-a", bed.server.address, "-s", str(SERVICE),
                                    "-q", host_nqn, "-I", host_id, "--ctrl-loss-tmo", "0"])
            yield wait_for("the NVMe disk", lambda: find_disk(bed.client, nqn))


def check_reads(buffers: list[int], disk: list[int]) -> None:
    """Each buffer holds what its last read has brought."""
    if not set(buffers) <= set(disk):
        raise Failure("a read has brought data that is not on the disk")


def check_writes(buffers: list[int], before: list[int], after: list[int], writes: int) -> None:
    """Random writes hit some blocks twice, so only half as many blocks must have changed."""
    changed = [new for old, new in zip(before, after) if new != old]
    if not set(changed) <= set(buffers):
        raise Failure("the disk holds data that was not written")
    if 2 * len(changed) < min(writes, len(after)):
        raise Failure(f"{writes} writes have changed only {len(changed)} blocks")


def fio(bed: Testbed, pattern: str, size: int) -> Values:
    """fio's buffers are in a file, so that they can be compared with the disk after the timed run."""
    client, server = (end.machine for end in bed.ends)
    direction = "write" if pattern.endswith("write") else "read"
    seconds = max(bed.seconds, LEAST_SECONDS)
    file = f"{client.scratch('/dev/shm')}/buffers"
    client.run(["truncate", "-s", str((QUEUE_DEPTH + 2) * size), file])
    before = server.checksums("/dev/ram0", size)
    with connected(bed) as disk:
        crossed = bed.watch_wire("tx" if direction == "write" else "rx")
        output = bed.run(["fio", "--name=bench", f"--filename={disk}", "--allow_file_create=0", "--direct=1",
                          "--ioengine=libaio", f"--iodepth={QUEUE_DEPTH}", f"--rw={pattern}", f"--bs={size}",
                          "--time_based", f"--runtime={seconds * 1000:.0f}ms", "--norandommap",
                          f"--iomem=mmapshared:{file}", "--scramble_buffers=0", "--randrepeat=0",
                          *(IN_BATCHES if bed.measure == "native" else []),
                          "--gtod_reduce=1", "--disk_util=0", "--thread", "--output-format=json"])
        done = json.loads(output[output.index("{"):])["jobs"][0][direction]
        crossed(done["io_bytes"])
    buffers = client.checksums(file, size)[:min(QUEUE_DEPTH, done["total_ios"])]
    if not buffers:
        raise Failure("fio has moved no data")
    if direction == "read":
        check_reads(buffers, before)
    else:
        check_writes(buffers, before, server.checksums("/dev/ram0", size), done["total_ios"])
    return {"bytes/s": done["bw_bytes"], "messages/s": done["iops"]}


def verified(bed: Testbed, spoil: Callable[[], None]) -> Values:
    """Writes and reads back over a wire that is spoilt once the disk is connected.

    The controller is never reconnected, so a broken connection is a failure.
    """
    with connected(bed) as disk, bed.scope():
        spoil()
        crossed = bed.watch_wire("tx")
        output = bed.run(["fio", "--name=bench", f"--filename={disk}", "--allow_file_create=0", "--direct=1",
                          "--ioengine=libaio", f"--iodepth={QUEUE_DEPTH}", "--rw=randwrite", "--bs=64k",
                          f"--size={VERIFIED_MIB}m", "--verify=crc32c", "--verify_state_save=0",
                          "--disk_util=0", "--thread", "--output-format=json"], 3 * bed.time_limit)
        job = json.loads(output[output.index("{"):])["jobs"][0]
        crossed(job["write"]["io_bytes"])
    return {"bytes/s": 1000 * (job["write"]["io_bytes"] + job["read"]["io_bytes"]) / job["job_runtime"],
            "write bytes/s": job["write"]["bw_bytes"]}
