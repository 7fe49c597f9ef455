# SPDX-License-Identifier: GPL-2.0-only
"""A scripted RoCE v2 peer, connected to one QP of the device under test."""

import functools
import itertools
import random
import socket
import struct
import sys

import packet as p
from cable import Cable
from checks import PATIENCE, QUIET, equal, run_cases
from endpoint import MTU, QKEY, Endpoint

GRH_SIZE = 40

_qp_numbers = itertools.count(0xabc000)
_open_peers = []
_random = random.Random(0)
cable = functools.cache(Cable)


def noise(length):
    return _random.randbytes(length)


def ends(family):
    """The device's address and the peer's. The command line has both pairs."""
    texts = sys.argv[1:3] if family == "ipv4" else sys.argv[3:5]
    return [socket.inet_pton(socket.AF_INET6 if ":" in t else socket.AF_INET, t) for t in texts]


class Peer:
    """PSNs in both directions count from the start of the connection. `near` is the real QP."""

    def __init__(self, family="ipv4", service=p.RC, first_psn=0x345678, endpoint=Endpoint, **attributes):
        self.target, self.source = ends(family)
        self.service, self.first_psn, self.qp = service, first_psn, next(_qp_numbers)
        self.cable = cable()
        self.near = endpoint(self.target, self.source, self.qp, first_psn, service, **attributes)
        _open_peers.append(self)

    def body(self, opcode, psn, payload=b"", offset=0, **fields):
        """Remote operations aim at `offset` in the real QP's memory."""
        usual = {"qp": self.near.qp.qp_num, "address": self.near.mr.buf + offset,
                 "rkey": self.near.mr.rkey, "length": len(payload), "qkey": QKEY,
                 "source_qp": self.qp}
        return p.Packet(self.service | opcode, self.first_psn + psn, payload,
                        **usual | fields).encode()

    def wrap(self, body, **fields):
        return p.encapsulate(self.source, self.target, body, **fields)

    def offer_packet(self, features, flags=0):
        """An offer of Tern's extensions for this connection."""
        header = struct.pack("!4BHHQHHI12x4B", 1, 0x4e, 1, 3, 0, 0, self.qp, 0x10, 0, 0, 0, 0x02, 0x54, 0x4e)
        mad = header + struct.pack("!BB2xIII", 1, flags, features, self.qp, self.near.qp.qp_num)
        return self.wrap(p.Packet(p.UD | p.SEND_ONLY, 0, mad.ljust(256, b"\0"), 1, qkey=0x80010000,
                                  source_qp=1).encode())

    def transmit(self, packet):
        self.cable.send(packet)

    def send(self, *arguments, **fields):
        self.transmit(self.wrap(self.body(*arguments, **fields)))

    def request(self, *arguments, **fields):
        self.send(*arguments, ack_request=True, **fields)

    def ack(self, psn, syndrome=p.NO_CREDITS, msn=0):
        self.send(p.ACK, psn, aeth=syndrome << 24 | msn)

    def respond(self, psn, data, lose=()):
        """Answers a READ request, leaving out the packets with the PSNs in `lose`."""
        pieces = p.segments(p.READ_FIRST, p.READ_MIDDLE, p.READ_LAST, p.READ_ONLY, data, MTU)
        for at, (opcode, payload) in enumerate(pieces, psn):
            if at not in lose:
                self.send(opcode, at, payload, aeth=p.NO_CREDITS << 24)
        return len(pieces)

    def atomic_ack(self, psn, original):
        self.send(p.ATOMIC_ACK, psn, aeth=p.NO_CREDITS << 24, original=original)

    def poll(self, seconds):
        """The next packet for this QP. Any for QP1, or for an earlier peer, are ignored."""
        for frame in self.cable.frames(seconds):
            ip = p.roce_in(frame)
            packet = p.decode(ip)
            if packet.qp == self.qp:
                equal(ip[-4:], p.icrc(ip))
                half = 1 << 23
                packet.psn = (packet.psn - self.first_psn + half & p.PSN_MASK) - half
                return packet
        return None

    def receive(self):
        packet = self.poll(PATIENCE)
        assert packet, "no packet"
        return packet

    def receive_after_acks(self, psn):
        """A responder may acknowledge earlier packets whenever it likes."""
        while (packet := self.receive()).is_ack and packet.psn < psn:
            pass
        return packet

    def expect(self, opcode, psn, **fields):
        packet = self.receive_after_acks(psn)
        assert (packet.opcode, packet.psn) == (self.service | opcode, psn), \
            f"got {packet}, wanted opcode {opcode:#x} PSN {psn:#x}"
        equal({name: getattr(packet, name) for name in fields}, fields)
        return packet

    def expect_ack(self, psn, **fields):
        packet = self.expect(p.ACK, psn, **fields)
        assert packet.is_ack, f"got {packet}, wanted an ACK"
        return packet

    def expect_nak(self, psn, syndrome):
        self.expect(p.ACK, psn, syndrome=syndrome)

    def expect_response(self, psn, data):
        pieces = p.segments(p.READ_FIRST, p.READ_MIDDLE, p.READ_LAST, p.READ_ONLY, data, MTU)
        for at, (opcode, payload) in enumerate(pieces, psn):
            assert self.expect(opcode, at, payload=payload).syndrome < p.RNR_NAK

    def expect_psns(self, *psns):
        packets = [self.receive() for _ in psns]
        equal(tuple(packet.psn for packet in packets), psns)
        return packets

    def expect_delivery(self, packet, data):
        self.near.post_receive()
        self.transmit(packet)
        start = GRH_SIZE if self.service == p.UD else 0
        equal(self.near.expect_completion().byte_len, start + len(data))
        equal(self.near.read(len(data), start), data)

    def expect_nothing(self):
        """Neither a packet nor a completion."""
        equal(self.poll(QUIET), None)
        equal([(wc.wr_id, wc.status) for wc in self.near.completions()], [])


def close_peers():
    while _open_peers:
        _open_peers.pop().near.close()


def main(namespace):
    run_cases(namespace, close_peers)
