# SPDX-License-Identifier: GPL-2.0-only
"""The device as the responder to FLUSH requests that are repeated, misplaced or wrong."""

import struct

import pyverbs.enums as e
from pyverbs.mr import MR
from pyverbs.qp import QPAttr

import packet as p
from checks import counted, variants
from endpoint import MTU, REMOTE_RIGHTS, device
from peer import Peer, main, noise

FLUSH = 0x1c
GLOBAL, WHOLE_REGION = 0x01, 0x10


class Flusher(Peer):
    """`region` allows nothing but flushes to global visibility."""

    def __init__(self):
        super().__init__()
        self.region = MR(device()[1], MTU, e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_FLUSH_GLOBAL)
        self.reth = struct.pack("!QII", self.region.buf, self.region.rkey, MTU)
        attr = QPAttr()
        attr.qp_access_flags = REMOTE_RIGHTS | e.IBV_ACCESS_FLUSH_GLOBAL
        self.near.qp.modify(attr, e.IBV_QP_ACCESS_FLAGS)

    def flush(self, psn, feth=GLOBAL):
        self.request(FLUSH, psn, struct.pack("!I", feth) + self.reth)


@variants({"range": GLOBAL, "region": GLOBAL | WHOLE_REGION, "reserved_bits": GLOBAL | 0xffffffc0})
def test_gets_an_empty_read_response(feth):
    peer = Flusher()
    peer.send(p.WRITE_ONLY, 0, noise(8))
    peer.flush(1, feth)
    peer.expect(p.READ_ONLY, 1, payload=b"", msn=2)
    peer.request(p.WRITE_ONLY, 2)
    peer.expect_ack(2, msn=3)


def test_duplicate_is_answered_after_its_key_has_gone():
    peer = Flusher()
    peer.flush(0)
    peer.expect(p.READ_ONLY, 0, msn=1)
    peer.region.close()
    with counted("duplicate_request"):
        peer.flush(0)
        peer.expect(p.READ_ONLY, 0, msn=1)
    peer.flush(1)
    peer.expect_nak(1, p.NAK_ACCESS)


@variants({"no_type": 0, "unknown_type": GLOBAL | 4, "unknown_level": GLOBAL | 0x20})
def test_invalid_feth_is_refused(feth):
    peer = Flusher()
    peer.flush(0, feth)
    peer.expect_nak(0, p.NAK_INVALID)


def test_is_refused_within_a_write():
    peer = Flusher()
    peer.send(p.WRITE_FIRST, 0, noise(MTU), length=2 * MTU)
    peer.flush(1)
    peer.expect_nak(1, p.NAK_INVALID)


if __name__ == "__main__":
    main(globals())
