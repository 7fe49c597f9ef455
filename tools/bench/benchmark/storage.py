# SPDX-License-Identifier: GPL-2.0-only
"""NVMe-oF: the kernel's target offers a RAM disk, and fio works on it through the kernel's host."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .machine import Failure
from .testbed import PORT, End, Testbed, Values, wait_for

NVMET = "/sys/kernel/config/nvmet"
DISK_MIB = 64
VERIFIED_MIB = 8
QUEUE_DEPTH = 32
SERVICE = PORT + 1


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
    # Where it has never been written, a RAM disk has no pages to read.
    target.run(["dd", "if=/dev/zero", "of=/dev/ram0", "bs=1M", f"count={DISK_MIB}", "oflag=direct",
                "conv=nocreat"])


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


def fio(bed: Testbed, pattern: str, size: int) -> Values:
    direction = "write" if pattern.endswith("write") else "read"
    with connected(bed) as disk:
        crossed = bed.watch_wire("tx" if direction == "write" else "rx")
        output = bed.run(["fio", "--name=bench", f"--filename={disk}", "--allow_file_create=0", "--direct=1",
                          "--ioengine=libaio", f"--iodepth={QUEUE_DEPTH}", f"--rw={pattern}", f"--bs={size}",
                          "--time_based", f"--runtime={bed.seconds * 1000:.0f}ms", "--norandommap",
                          "--gtod_reduce=1", "--disk_util=0", "--thread", "--output-format=json"])
        done = json.loads(output[output.index("{"):])["jobs"][0][direction]
        crossed(done["io_bytes"])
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
