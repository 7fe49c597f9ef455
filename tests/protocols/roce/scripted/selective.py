# SPDX-License-Identifier: GPL-2.0-only
"""Selective repeat, with a peer that knows it only from Documentation/maintainers/wire/extensions.md."""

import struct

import pyverbs.enums as e

import packet as p
from checks import PATIENCE, counted, equal, variants
from endpoint import MTU, REMOTE_ADDRESS
from peer import Peer, main, noise

SELECTIVE, PIGGYBACK = 2, 128
MAY_WAIT, CARRIED = 1, 4
IS_ANSWER, WANTS_ANSWER = 1, 2
QP1_QKEY = 0x80010000
REACH = 1024


class Selective(Peer):
    """Its first PSN is a multiple of 64, so that reports' bits are easy to read."""

    def __init__(self, flags=IS_ANSWER | WANTS_ANSWER, first_psn=0xffffc0, features=SELECTIVE, **attributes):
        super().__init__(first_psn=first_psn, **attributes)
        self.features = features
        self.answer_flags = self.offer(flags)

    def offer(self, flags):
        header = struct.pack("!4BHHQHHI12x4B", 1, 0x4e, 1, 3, 0, 0, self.qp, 0x10, 0, 0, 0, 0x02, 0x54, 0x4e)
        mad = header + struct.pack("!BB2xIII", 1, flags, self.features, self.qp, self.near.qp.qp_num)
        self.transmit(self.wrap(p.Packet(p.UD | p.SEND_ONLY, 0, mad.ljust(256, b"\0"), 1, qkey=QP1_QKEY,
                                         source_qp=1).encode()))
        for frame in self.cable.frames(PATIENCE):
            packet = p.decode(p.roce_in(frame))
            if packet.qp == 1:
                _, theirs, features, _, receiver = struct.unpack_from("!BB2xIII", packet.payload, 40)
                if receiver == self.qp and theirs & IS_ANSWER:
                    assert features & SELECTIVE
                    return theirs
        raise AssertionError("no answer")

    def body(self, opcode, psn, payload=b"", **fields):
        is_request = opcode < p.READ_FIRST or opcode in (p.COMPARE_SWAP, p.FETCH_ADD, p.PROBE)
        return super().body(opcode, psn, payload, **{"selective": is_request} | fields)

    def report(self, psn, held=(), echo=0):
        self.send(p.REPORT, psn, struct.pack("!IHHQ", echo, 0, 0, sum(1 << at for at in held)))

    def expect_report(self, psn, held=(), echo=0):
        payload = self.expect(p.REPORT, psn).payload
        words = struct.unpack_from(f"!{len(payload) // 8 - 1}Q", payload, 8)
        got = [psn // 64 * 64 + bit for bit in range(64 * len(words)) if words[bit // 64] >> bit % 64 & 1]
        equal((got, payload[:4]), (list(held), struct.pack("!I", echo)))

    def data(self):
        while (packet := self.receive()).opcode == p.PROBE:
            pass
        assert packet.selective, f"got {packet}"
        return packet

    def expect_data(self, *psns):
        packets = [self.data() for _ in psns]
        equal(tuple(packet.psn for packet in packets), psns)
        return packets

    def expect_probe(self):
        probe = self.receive()
        equal((probe.opcode, probe.selective), (p.PROBE, True))
        return struct.unpack("!I", probe.payload)[0]


def test_nothing_changes_until_the_peer_confirms():
    peer = Selective(flags=0)
    equal(peer.answer_flags, IS_ANSWER | WANTS_ANSWER)
    peer.near.post(e.IBV_WR_SEND, 4)
    peer.expect(p.SEND_ONLY, 0, selective=False)

    equal(peer.offer(IS_ANSWER | WANTS_ANSWER), IS_ANSWER)
    peer.near.post(e.IBV_WR_SEND, 4, wr_id=1)
    peer.expect_nothing()
    with counted("selective_starts"):
        peer.ack(0)
        peer.expect_data(1)


def test_early_requests_are_reported_and_then_carried_out_in_order():
    peer = Selective()
    for psn in 1, 70, 2:
        peer.send(p.WRITE_ONLY, psn, bytes([psn]) * 4)
    peer.request(p.WRITE_ONLY, 4, b"four", offset=4)
    peer.expect_report(0, held=[1, 2, 4, 70])
    peer.near.expect_memory()

    peer.request(p.WRITE_ONLY, 0, b"zero")
    peer.expect_report(3, held=[4, 70])
    peer.near.expect_memory({0: bytes([2]) * 4})


def test_requests_beyond_reach_are_dropped():
    peer = Selective()
    with counted("rx_early_dropped"):
        peer.send(p.WRITE_ONLY, REACH - 1)
        peer.request(p.WRITE_ONLY, REACH)
    peer.expect_report(0, held=[REACH - 1])


def test_probe_is_echoed_to_its_source_port():
    peer = Selective()
    peer.transmit(peer.wrap(peer.body(p.PROBE, 0, b"\x80\1\2\3"), port=0xd234))
    report = peer.expect(p.REPORT, 0, payload=b"\x80\1\2\3\0\0\0\0")
    equal(p.udp_header(report.ip)[0], 0xd234)


def test_any_range_can_be_pulled_again():
    peer = Selective()
    data = peer.near.initial
    for psn, length in (0, 2 * MTU + 5), (1, MTU), (2, 5):
        peer.send(p.READ_REQUEST, psn, offset=psn * MTU, length=length)
        for at in range(psn * MTU, psn * MTU + length, MTU):
            payload = data[at:min(at + MTU, psn * MTU + length)]
            peer.expect(p.READ_MIDDLE if len(payload) == MTU else p.READ_LAST, at // MTU, payload=payload)


def test_pull_of_too_much_ends_the_connection():
    peer = Selective(size=65 * MTU)
    peer.send(p.READ_REQUEST, 0, length=64 * MTU + 1)
    peer.expect_nak(0, p.NAK_INVALID)


def test_refused_send_leaves_later_packets_kept():
    peer = Selective()
    peer.request(p.WRITE_ONLY, 1, b"kept", offset=8)
    peer.expect_report(0, held=[1])
    peer.request(p.SEND_ONLY, 0, b"sent")
    peer.expect_nak(0, p.RNR_NAK | 12)
    peer.near.post_receive()
    peer.request(p.SEND_ONLY, 0, b"sent")
    peer.expect_report(2)
    peer.near.expect_memory({0: b"sent", 8: b"kept"})


def test_only_what_a_report_leaves_out_is_resent():
    peer = Selective()
    peer.near.post(e.IBV_WR_RDMA_WRITE, 6 * MTU)
    sent = peer.expect_data(*range(6))
    with counted("resent_pkts", 2):
        peer.report(1, held=[2, 3, 5])
        equal([x.payload for x in peer.expect_data(1, 4)], [sent[1].payload, sent[4].payload])
    peer.ack(5)
    peer.near.expect_completion()


def test_lost_tail_is_found_with_no_timeout():
    peer = Selective(timeout=0, retries=0)
    peer.near.post(e.IBV_WR_SEND, 4)
    peer.expect_data(0)
    peer.report(0, echo=peer.expect_probe())
    peer.expect_data(0)
    peer.ack(0)
    peer.near.expect_completion()


def test_lost_answer_is_pulled_again_and_nothing_is_placed_past_it():
    peer, data = Selective(), noise(4 * MTU)
    peer.near.post(e.IBV_WR_RDMA_READ, len(data))
    equal(peer.expect_data(0)[0].length, len(data))
    for psn in 0, 2, 3:
        peer.send(p.READ_MIDDLE, psn, data[psn * MTU:][:MTU])
    again, = peer.expect_data(1)
    equal((again.opcode, again.address, again.length), (p.READ_REQUEST, REMOTE_ADDRESS + MTU, MTU))
    peer.near.expect_memory({0: data[:MTU]})

    peer.send(p.READ_MIDDLE, 1, data[MTU:2 * MTU])
    peer.near.expect_completion()
    peer.near.expect_memory({0: data})


def test_answered_probes_do_not_stretch_the_timeout():
    peer = Selective(timeout=15, retries=2)
    with counted("local_ack_timeout_err", 3):
        peer.near.post(e.IBV_WR_SEND, 4)
        while packet := peer.poll(1):
            if packet.opcode == p.PROBE:
                peer.report(0, held=[0], echo=struct.unpack("!I", packet.payload)[0])
        peer.near.expect_completion(status=e.IBV_WC_RETRY_EXC_ERR)


def test_rnr_nak_spends_an_rnr_retry_and_resends_one_packet():
    peer = Selective(rnr_retries=1)
    peer.near.post(e.IBV_WR_SEND, 3 * MTU)
    peer.expect_data(0, 1, 2)
    with counted("resent_pkts"):
        peer.ack(0, p.RNR_NAK | 1)
        peer.expect_data(0)
    peer.ack(0, p.RNR_NAK | 1)
    peer.near.expect_completion(status=e.IBV_WC_RNR_RETRY_EXC_ERR)


@variants({"agreed": (SELECTIVE | PIGGYBACK, 0, MAY_WAIT), "not_agreed": (SELECTIVE, 0, 0),
           "short_timeout": (SELECTIVE | PIGGYBACK, 12, 0)})
def test_requester_says_whether_its_ack_may_wait(case):
    features, timeout, flags = case
    peer = Selective(features=features, timeout=timeout)
    peer.request(p.WRITE_ONLY, 0)
    peer.expect_ack(0)
    peer.near.post(e.IBV_WR_SEND, MTU + 1)
    equal([packet.ack_flags for packet in peer.expect_data(0, 1)], [0, flags])


def test_request_carries_an_ack():
    peer = Selective(features=SELECTIVE | PIGGYBACK)
    peer.near.post(e.IBV_WR_SEND, 4, wr_id=1)
    peer.expect_data(0)
    peer.near.post_receive(wr_id=2)
    ack, stray = (struct.pack("!I", peer.first_psn + psn) for psn in (0, 1))
    with counted("rx_malformed", 2):
        peer.request(p.SEND_ONLY, 0, ack[:3], ack_flags=CARRIED)
        peer.request(p.SEND_FIRST, 0, ack + noise(MTU - 4), ack_flags=CARRIED)
    with counted("rx_stray_response"):
        peer.request(p.WRITE_ONLY, 0, stray + b"one", length=3, offset=8, ack_flags=CARRIED)
    equal(peer.near.completions(), [])

    peer.request(p.SEND_ONLY, 1, ack + b"two", ack_flags=CARRIED)
    peer.near.expect_completion(1)
    equal(peer.near.expect_completion(2).byte_len, 3)
    peer.near.expect_memory({0: b"two", 8: b"one"})


@variants({"short_report": (p.REPORT, 0, 4, "rx_malformed"),
           "odd_report": (p.REPORT, 0, 12, "rx_malformed"),
           "long_report": (p.REPORT, 0, 8 + REACH // 8 + 8, "rx_malformed"),
           "report_of_the_future": (p.REPORT, 2, 8, "rx_stray_response"),
           "long_probe": (p.PROBE, 0, 8, "rx_malformed")})
def test_drops(bad):
    opcode, psn, length, counter = bad
    peer = Selective()
    peer.near.post(e.IBV_WR_SEND, 4)
    peer.expect_data(0)
    with counted(counter):
        peer.send(opcode, psn, b"\xff" * length)
    equal(peer.near.completions(), [])
    peer.ack(0)
    peer.near.expect_completion()


if __name__ == "__main__":
    main(globals())
