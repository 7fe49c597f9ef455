# SPDX-License-Identifier: GPL-2.0-only
"""XRC's bytes on the wire, with the device as the target and as the initiator. This needs libtern."""

import os
import struct
import subprocess

import pyverbs.enums as e
from pyverbs.qp import QP, QPCap, QPInitAttrEx
from pyverbs.srq import SRQ, SrqInitAttrEx
from pyverbs.wr import SGE, RecvWR
from pyverbs.xrcd import XRCD, XRCDInitAttr

import packet as p
from checks import counted, equal, eventually, variants
from endpoint import MTU, REMOTE_ADDRESS, REMOTE_KEY, Endpoint, device
from peer import Peer, main, noise

REMOTE_SRQ = 0xa1b2c3
SELECTIVE_REPEAT, IS_RESPONSE = 2, 1


class Target(Endpoint):
    def create_qp(self, service):
        context, _ = device()
        self.domain = XRCD(context, XRCDInitAttr(e.IBV_XRCD_INIT_ATTR_FD | e.IBV_XRCD_INIT_ATTR_OFLAGS,
                                                 os.O_CREAT, -1))
        self.srq, self.other_srq = self.create_srq(), self.create_srq()
        self.number = self.srq.get_srq_num()
        return QP(context, QPInitAttrEx(qp_type=e.IBV_QPT_XRC_RECV, comp_mask=e.IBV_QP_INIT_ATTR_XRCD,
                                        xrcd=self.domain))

    def create_srq(self):
        context, pd = device()
        attr = SrqInitAttrEx(max_wr=16)
        attr.srq_type, attr.pd, attr.xrcd, attr.cq = e.IBV_SRQT_XRC, pd, self.domain, self.cq
        attr.comp_mask = (e.IBV_SRQ_INIT_ATTR_TYPE | e.IBV_SRQ_INIT_ATTR_PD | e.IBV_SRQ_INIT_ATTR_CQ
                          | e.IBV_SRQ_INIT_ATTR_XRCD)
        return SRQ(context, attr)

    def post_receive(self, offset=0, length=4 * MTU, wr_id=0):
        self.srq.post_recv(RecvWR(wr_id, 1, [SGE(self.mr.buf + offset, length, self.mr.lkey)]))

    def close(self):
        for thing in self.srq, self.other_srq, self.qp, self.domain:
            thing.close()
        super().close()


class Initiator(Endpoint):
    number = 0

    def create_qp(self, service):
        context, pd = device()
        return QP(context, QPInitAttrEx(qp_type=e.IBV_QPT_XRC_SEND, comp_mask=e.IBV_QP_INIT_ATTR_PD, pd=pd,
                                        scq=self.cq, cap=QPCap(max_send_wr=16)))

    def post_send(self, wr):
        wr.set_qp_type_xrc(REMOTE_SRQ)
        self.qp.post_send(wr)


class XrcPeer(Peer):
    """Its requests name the target's first SRQ, unless they say otherwise."""

    def __init__(self, endpoint=Target, **attributes):
        super().__init__(service=p.XRC, endpoint=endpoint, **attributes)

    def body(self, *arguments, **fields):
        return super().body(*arguments, **{"srq": self.near.number} | fields)

    def expect_violation(self, psn):
        self.expect_nak(psn, p.NAK_XRC_VIOLATION)
        assert eventually(lambda: self.near.state() == e.IBV_QPS_ERR)


def test_target_executes_each_operation():
    peer, data = XrcPeer(), noise(2 * MTU + 3)
    peer.near.post_receive()
    peer.send(p.SEND_FIRST, 0, data[:MTU])
    peer.send(p.SEND_MIDDLE, 1, data[MTU:2 * MTU])
    # The XRCETH's first byte is reserved.
    peer.request(p.SEND_LAST, 2, data[2 * MTU:], srq=0xff000000 | peer.near.number)
    peer.expect_ack(2, msn=1)
    wc = peer.near.expect_completion()
    equal((wc.byte_len, wc.qp_num, wc.src_qp), (len(data), peer.near.qp.qp_num, peer.near.number))

    peer.request(p.WRITE_ONLY, 3, data[:9], offset=4 * MTU)
    peer.expect_ack(3, msn=2)
    peer.send(p.READ_REQUEST, 4, length=len(data))
    peer.expect_response(4, data)
    peer.send(p.FETCH_ADD, 7)
    peer.expect(p.ATOMIC_ACK, 7, original=struct.unpack_from("=Q", data)[0])
    peer.near.expect_memory({0: data, 4 * MTU: data[:9]})


def test_target_sends_an_rnr_nak_for_the_srq_that_is_empty():
    peer = XrcPeer()
    peer.near.post_receive()
    peer.request(p.SEND_ONLY, 0, b"wait", srq=peer.near.other_srq.get_srq_num())
    peer.expect_nak(0, p.RNR_NAK | 12)
    peer.expect_nothing()


@variants({"send": p.SEND_ONLY, "empty_write": p.WRITE_ONLY, "empty_read": p.READ_REQUEST,
           "atomic": p.FETCH_ADD})
def test_unknown_srq_is_a_violation(opcode):
    peer = XrcPeer()
    with counted("resp_remote_access_errors"):
        peer.request(opcode, 0, srq=0)
        peer.expect_violation(0)
    peer.near.expect_memory()


def test_change_of_srq_within_a_message_is_a_violation_and_flushes_the_receive():
    peer, data = XrcPeer(), noise(MTU)
    peer.near.post_receive()
    peer.send(p.SEND_FIRST, 0, data)
    peer.send(p.SEND_MIDDLE, 1, noise(MTU), srq=peer.near.other_srq.get_srq_num())
    peer.expect_violation(1)
    peer.near.expect_completion(status=e.IBV_WC_WR_FLUSH_ERR)
    peer.near.expect_memory({0: data})


@variants({"send": (p.SEND_FIRST, p.SEND_LAST), "write": (p.WRITE_FIRST, p.WRITE_LAST)})
def test_srq_that_goes_within_a_message_is_a_violation(opcodes):
    peer, data = XrcPeer(), noise(MTU)
    peer.near.post_receive()
    peer.request(opcodes[0], 0, data, length=2 * MTU)
    peer.expect_ack(0)
    peer.near.srq.close()
    peer.request(opcodes[1], 1, noise(MTU))
    peer.expect_violation(1)
    peer.expect_nothing()
    peer.near.expect_memory({0: data})


def test_srq_that_goes_within_a_response_ends_the_read():
    """The link is so slow that the whole response would take over half a minute."""
    peer, packets = XrcPeer(size=16384 * MTU), 0
    subprocess.run("tc qdisc add dev wa root tbf rate 1mbit burst 2000 limit 1000000".split(), check=True)
    try:
        peer.send(p.READ_REQUEST, 0, length=16384 * MTU)
        peer.expect(p.READ_FIRST, 0)
        peer.near.srq.close()
        while (packet := peer.receive()).opcode == p.XRC | p.READ_MIDDLE:
            packets += 1
    finally:
        subprocess.run("tc qdisc del dev wa root".split(), check=True)
    equal((packet.opcode, packet.psn, packet.syndrome), (p.XRC | p.ACK, 1 + packets, p.NAK_ACCESS))


def test_repeated_read_of_another_srq_leaves_the_present_message_alone():
    peer, data = XrcPeer(), noise(MTU + 1)
    other = peer.near.other_srq.get_srq_num()
    peer.near.post_receive()
    peer.send(p.READ_REQUEST, 0, offset=8 * MTU, length=10, srq=other)
    peer.expect_response(0, peer.near.read(10, 8 * MTU))
    peer.send(p.SEND_FIRST, 1, data[:MTU])
    peer.send(p.READ_REQUEST, 0, offset=8 * MTU, length=10, srq=other)
    peer.expect_response(0, peer.near.read(10, 8 * MTU))

    peer.near.other_srq.close()
    peer.send(p.READ_REQUEST, 0, offset=8 * MTU, length=10, srq=other)
    peer.request(p.SEND_LAST, 2, data[MTU:])
    peer.expect_ack(2)
    equal(peer.near.expect_completion().byte_len, len(data))
    peer.near.expect_memory({0: data})


def test_target_goes_back_n():
    peer = XrcPeer()
    peer.request(p.WRITE_ONLY, 1)
    peer.expect_nak(0, p.NAK_SEQUENCE)
    peer.request(p.WRITE_ONLY, 0)
    peer.expect_ack(0)


def test_target_keeps_an_early_request_once_selective_repeat_is_agreed():
    peer = XrcPeer()
    peer.transmit(peer.offer_packet(SELECTIVE_REPEAT, IS_RESPONSE))
    peer.expect_nothing()
    peer.request(p.WRITE_ONLY, 1, b"late", selective=True)
    equal(peer.receive().opcode, p.REPORT)
    peer.request(p.WRITE_ONLY, 0, b"earlier", selective=True)
    equal(peer.receive().psn, 2)
    peer.near.expect_memory({0: b"lateier"})


def test_target_answers_a_mark_with_a_cnp():
    peer = XrcPeer()
    peer.transmit(peer.wrap(peer.body(p.WRITE_ONLY, 0, b"marked"), tos=p.CE))
    equal(peer.receive().opcode, p.CNP)


@variants({"target": Target, "initiator": Initiator})
def test_cnp_slows_down_the(endpoint):
    peer = XrcPeer(endpoint)
    with counted("rp_cnp_handled"):
        peer.transmit(peer.wrap(p.Packet(p.CNP, 0, bytes(16), peer.near.qp.qp_num, becn=True).encode()))
        peer.expect_nothing()


@variants({"rc_request": (Target, p.RC | p.WRITE_ONLY, "rx_malformed"),
           "response_at_a_target": (Target, p.XRC | p.ACK, "rx_stray_response"),
           "request_at_an_initiator": (Initiator, p.XRC | p.WRITE_ONLY, "rx_malformed")})
def test_drops_and_counts(case):
    endpoint, opcode, counter = case
    peer = XrcPeer(endpoint)
    with counted(counter):
        peer.transmit(peer.wrap(p.Packet(opcode, peer.first_psn, b"", peer.near.qp.qp_num, True).encode()))
        peer.expect_nothing()
    equal(peer.near.state(), e.IBV_QPS_RTS)


def test_initiator_names_the_srq_in_every_packet():
    peer = XrcPeer(Initiator)
    data = peer.near.read(3 * MTU + 1)
    peer.near.post(e.IBV_WR_RDMA_WRITE_WITH_IMM, len(data), imm=7)
    first = peer.expect(p.WRITE_FIRST, 0, payload=data[:MTU])
    equal(first.ip[p.bth_offset(first.ip):][:1], b"\xa6")
    equal(first.ip[p.bth_offset(first.ip) + 12:][:20],
          struct.pack("!IQII", REMOTE_SRQ, REMOTE_ADDRESS, REMOTE_KEY, len(data)))
    for psn in 1, 2:
        peer.expect(p.WRITE_MIDDLE, psn, srq=REMOTE_SRQ, payload=data[psn * MTU:][:MTU])
    peer.expect(p.WRITE_LAST_IMM, 3, srq=REMOTE_SRQ, imm=7, ack_request=True)

    peer.ack(2, p.NAK_SEQUENCE)
    peer.expect(p.WRITE_MIDDLE, 2, srq=REMOTE_SRQ)
    peer.expect(p.WRITE_LAST_IMM, 3, srq=REMOTE_SRQ)
    peer.ack(3)
    peer.near.expect_completion()


def test_initiator_reads_and_adds():
    peer, data = XrcPeer(Initiator), noise(2 * MTU + 3)
    peer.near.post(e.IBV_WR_RDMA_READ, len(data))
    peer.expect(p.READ_REQUEST, 0, srq=REMOTE_SRQ, length=len(data))
    peer.respond(0, data)
    peer.near.expect_completion()
    peer.near.post(e.IBV_WR_ATOMIC_FETCH_AND_ADD, 8, offset=4 * MTU, compare_add=5)
    peer.expect(p.FETCH_ADD, 3, srq=REMOTE_SRQ, rkey=REMOTE_KEY, swap_add=5)
    peer.atomic_ack(3, 9)
    peer.near.expect_completion()
    peer.near.expect_memory({0: data, 4 * MTU: struct.pack("=Q", 9)})


@variants({"violation": p.NAK_XRC_VIOLATION, "invalid_request": p.NAK_INVALID})
def test_initiator_fails_at_a_nak_for(syndrome):
    peer = XrcPeer(Initiator)
    peer.near.post(e.IBV_WR_SEND, 1)
    peer.expect(p.SEND_ONLY, 0, srq=REMOTE_SRQ)
    peer.ack(0, syndrome)
    peer.near.expect_completion(status=e.IBV_WC_REM_INV_REQ_ERR)


if __name__ == "__main__":
    main(globals())
