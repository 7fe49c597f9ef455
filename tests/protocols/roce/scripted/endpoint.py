# SPDX-License-Identifier: GPL-2.0-only
"""A QP of the device under test, driven through pyverbs."""

import functools
import random
import socket
from pathlib import Path

import pyverbs.enums as e
from pyverbs.addr import AH, GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

from checks import DEVICE, equal, eventually
from packet import RC, UC, UD, as_gid

MTU = 256
QKEY = 0x1234abcd
REMOTE_RIGHTS = e.IBV_ACCESS_REMOTE_WRITE | e.IBV_ACCESS_REMOTE_READ | e.IBV_ACCESS_REMOTE_ATOMIC
QP_TYPES = {RC: e.IBV_QPT_RC, UC: e.IBV_QPT_UC, UD: e.IBV_QPT_UD}

# Where the peer's imaginary memory is.
REMOTE_ADDRESS, REMOTE_KEY = 0x1122334455660000, 0x778899aa


@functools.cache
def device():
    context = Context(name=DEVICE)
    return context, PD(context)


def gid_text(address):
    return as_gid(address).hex(":", 2)


def gids_of(address):
    """How many of the table's first entries have this address."""
    gids = Path(f"/sys/class/infiniband/{DEVICE}/ports/1/gids")
    return sum((gids / str(i)).read_text().strip() == gid_text(address) for i in range(16))


@functools.cache
def gid_index(address):
    """Where the device has RoCE v1, that GID comes first."""
    context, _ = device()
    return next(i for i in range(32) if str(context.query_gid(1, i)) == gid_text(address))


class Endpoint:
    """With the default timeout of 0, it resends only when a packet tells it to."""

    def __init__(self, local, remote, remote_qp, psn, service=RC, size=16 * MTU, timeout=0,
                 retries=7, rnr_retries=7, rnr_timer=12, rd_atomic=4, **route):
        context, pd = device()
        self.remote_qp = remote_qp
        self.initial = random.Random(remote_qp).randbytes(size)
        self.mr = MR(pd, size, e.IBV_ACCESS_LOCAL_WRITE | REMOTE_RIGHTS)
        self.mr.write(self.initial, size)
        self.cq = CQ(context, 64)
        self.qp = self.create_qp(service)
        path = AHAttr(is_global=1, gr=GlobalRoute(GID(gid_text(remote)),
                                                  sgid_index=gid_index(local), **route))
        self.ah = AH(pd, attr=path) if service == UD else None

        attr = QPAttr(path_mtu=e.IBV_MTU_256)
        attr.ah_attr, attr.dest_qp_num, attr.qkey = path, remote_qp, QKEY
        attr.rq_psn = attr.sq_psn = psn
        attr.qp_access_flags = REMOTE_RIGHTS
        attr.max_rd_atomic = attr.max_dest_rd_atomic = rd_atomic
        attr.timeout, attr.retry_cnt = timeout, retries
        attr.min_rnr_timer, attr.rnr_retry = rnr_timer, rnr_retries
        self.qp.to_rts(attr)

    def create_qp(self, service):
        return QP(device()[1], QPInitAttr(QP_TYPES[service], scq=self.cq, rcq=self.cq, sq_sig_all=0,
                                          cap=QPCap(max_send_wr=16, max_recv_wr=16)))

    def close(self):
        for thing in self.qp, self.ah, self.cq, self.mr:
            if thing is not None:
                thing.close()

    def state(self):
        return self.qp.query(e.IBV_QP_STATE)[0].qp_state

    def post_receive(self, offset=0, length=4 * MTU, wr_id=0):
        self.qp.post_recv(RecvWR(wr_id, 1, [SGE(self.mr.buf + offset, length, self.mr.lkey)]))

    def post(self, opcode, length, offset=0, wr_id=0, flags=0, imm=0, compare_add=0, swap=0):
        """The same offset applies to the peer's memory."""
        wr = SendWR(wr_id, opcode, 1, socket.htonl(imm),
                    [SGE(self.mr.buf + offset, length, self.mr.lkey)], e.IBV_SEND_SIGNALED | flags)
        if self.ah is not None:
            wr.set_wr_ud(self.ah, self.remote_qp, QKEY)
        elif opcode in (e.IBV_WR_ATOMIC_FETCH_AND_ADD, e.IBV_WR_ATOMIC_CMP_AND_SWP):
            wr.set_wr_atomic(REMOTE_KEY, REMOTE_ADDRESS + offset, compare_add, swap)
        else:
            wr.set_wr_rdma(REMOTE_KEY, REMOTE_ADDRESS + offset)
        self.post_send(wr)

    def post_send(self, wr):
        self.qp.post_send(wr)

    def completions(self):
        return self.cq.poll(64)[1]

    def expect_completion(self, wr_id=0, status=e.IBV_WC_SUCCESS):
        completions = eventually(lambda: self.cq.poll(1)[1])
        assert completions, "no completion"
        equal((completions[0].wr_id, completions[0].status), (wr_id, status))
        return completions[0]

    def read(self, length, offset=0):
        return self.mr.read(length, offset)

    def expect_memory(self, changes=None):
        """Memory is as it began, but for these bytes at these offsets."""
        wanted = bytearray(self.initial)
        for offset, data in (changes or {}).items():
            wanted[offset:offset + len(data)] = data
        got = self.read(len(wanted))
        assert got == wanted, \
            f"byte {next(i for i, byte in enumerate(got) if byte != wanted[i])} is wrong"
