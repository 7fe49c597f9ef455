# SPDX-License-Identifier: GPL-2.0-only
"""Usage: stranger.py TERN STRANGER. A scripted peer, written from Documentation/maintainers/wire/srd.md."""

import itertools
import random
import socket
import struct
import subprocess
import sys
from collections import namedtuple

import pyverbs.enums as e
from checks import PATIENCE, QUIET, counted, equal, eventually, run_cases
from crcmod.predefined import mkPredefinedCrcFun
from pyverbs.addr import AH, GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.providers.efa.efadv import EfaQPInitAttr, SRDQPEx
from pyverbs.qp import QPAttr, QPCap, QPInitAttrEx
from pyverbs.wr import SGE, RecvWR

TERN, STRANGER = sys.argv[1:]
PORT, QKEY, MEMORY = 4799, 0x1234, 65536
(DATAGRAM, HELLO, SEND, SEND_PROBE, READ, READ_PROBE,
 WELCOME, RESET, REPORT, ANSWER, ECHO, READ_REFUSED, WRITE) = range(13)
IMM, ASKS = 0x40, 0x80
NOT_READY, NO_QP, NO_ACCESS, ABSENT, EARLY = 1, 2, 5, 6, 8
KNOWS_ALL, FEATURE_MISMATCH = 3, 18
TARGET = struct.Struct("!QIII")
UDP_SEGMENT = 103

HEADER = struct.Struct("!BBHIQHHII")
Packet = namedtuple("Packet", "kind short psn token dest src qkey word payload",
                    defaults=(0, 0, 0, 0, 7, QKEY, 0, b""))
CASTAGNOLI = mkPredefinedCrcFun("crc-32c")


def crc32c(data):
    return struct.pack("<I", CASTAGNOLI(data))


def encode(packet, version=1):
    data = HEADER.pack(version, *packet[:-1]) + packet.payload
    return data + crc32c(data)


cable = socket.socket(type=socket.SOCK_DGRAM)
cable.bind((STRANGER, PORT))


def send(packet):
    cable.sendto(packet if isinstance(packet, bytes) else encode(packet), (TERN, PORT))


def receive(*kinds, patience=PATIENCE):
    """The next packet of such a kind."""
    cable.settimeout(patience)
    while True:
        data = cable.recv(65536)
        equal(data[-4:], crc32c(data[:-4]))
        packet = Packet(*HEADER.unpack_from(data)[1:], data[HEADER.size:-4])
        if packet.kind & 0x3f in kinds:
            return packet


def drain():
    try:
        receive(patience=QUIET)
    except TimeoutError:
        pass


def new_token():
    nonce = random.getrandbits(32)
    send(Packet(HELLO, psn=nonce))
    while (welcome := receive(WELCOME)).psn != nonce:
        pass
    equal(welcome.word, 1420)
    return welcome.token


class Node:
    """An SRD QP on Tern's device, and a new session toward it."""

    def __init__(self):
        context = Context(name="da")
        self.pd, self.cq = PD(context), CQ(context, 256)
        self.mr = MR(self.pd, MEMORY, e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_READ
                     | e.IBV_ACCESS_REMOTE_WRITE)
        self.qp = SRDQPEx(context, QPInitAttrEx(
            qp_type=e.IBV_QPT_DRIVER, scq=self.cq, rcq=self.cq, pd=self.pd, cap=QPCap(64, 64, 1, 1),
            comp_mask=e.IBV_QP_INIT_ATTR_PD | e.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
            send_ops_flags=e.IBV_QP_EX_WITH_SEND | e.IBV_QP_EX_WITH_RDMA_READ
            | e.IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM), EfaQPInitAttr())
        attr = QPAttr(port_num=1)
        attr.qkey = QKEY
        self.qp.to_rts(attr)
        gid = ("0" * 20 + "ffff" + socket.inet_aton(STRANGER).hex())
        route = GlobalRoute(dgid=GID(":".join(gid[i:i + 4] for i in range(0, 32, 4))))
        self.ah = AH(self.pd, attr=AHAttr(port_num=1, is_global=1, gr=route))
        self.token = new_token()
        contexts.append(context)

    def post_receives(self, count):
        for _ in range(count):
            self.qp.post_recv(RecvWR(sg=[SGE(self.mr.buf, 100, self.mr.lkey)], num_sge=1))

    def post(self, length, read=False, write=False):
        self.qp.wr_start()
        self.qp.wr_flags = e.IBV_SEND_SIGNALED
        if write:
            self.qp.wr_rdma_write_imm(1, 0, 9)
        else:
            self.qp.wr_rdma_read(1, 0) if read else self.qp.wr_send()
        self.qp.wr_set_sge(SGE(self.mr.buf, length, self.mr.lkey))
        self.qp.wr_set_ud_addr(self.ah, 7, QKEY)
        self.qp.wr_complete()

    def completions(self):
        return self.cq.poll(256)[1]

    def packet(self, kind, **fields):
        return Packet(kind, token=self.token, dest=self.qp.qp_num)._replace(**fields)

    def message(self, psn, oldest=0):
        """Sends as many bytes as one more than the PSN, and returns the report."""
        send(self.packet(SEND | ASKS, psn=psn, short=psn - oldest, payload=bytes(psn + 1)))
        return receive(REPORT, RESET)

    def write(self, psn, data, length, offset=0, needs=None, oldest=0):
        """Sends a packet of a WRITE to the region's start, and returns the packet's status."""
        target = TARGET.pack(self.mr.buf, self.mr.rkey, length, offset if needs is None else needs)
        send(self.packet(WRITE | ASKS | (0 if needs is None else IMM), psn=psn, short=psn - oldest,
                         payload=target + data))
        report = receive(REPORT)
        index, statuses = psn - report.word, report.payload[len(report.payload) - (report.short + 1) // 2:]
        return statuses[index // 2] >> index % 2 * 4 & 15 if 0 <= index < report.short else 0

    def delivered(self):
        return [wc.byte_len - 1 for wc in self.completions()]


contexts = []


def clean_up():
    while contexts:
        contexts.pop().close()
    drain()


def test_delivers_at_once_in_any_order_and_only_once():
    node = Node()
    node.post_receives(8)
    report = node.message(2)
    equal((report.psn, report.payload[8:]), (0, struct.pack("!Q", 0b100)))
    with counted("duplicate_request", 2):
        equal([node.message(psn).psn for psn in (2, 0, 1, 0)], [0, 1, 3, 3])
    equal(node.delivered(), [2, 0, 1])


def test_a_refusal_stands_until_it_is_settled():
    node = Node()
    first = node.message(0)
    equal((first.psn, first.word, first.short, first.payload[8:]), (1, 0, 1, bytes([NOT_READY])))
    node.post_receives(8)
    equal(node.message(0).payload[8:], first.payload[8:])
    equal(node.message(1).payload[8:], first.payload[8:])
    equal(node.message(2, oldest=2).short, 0)
    equal(node.delivered(), [1, 2])


def test_passes_over_what_its_sender_gave_up():
    node = Node()
    node.post_receives(8)
    equal(node.message(5, oldest=5).psn, 6)
    node.message(3)
    equal(node.delivered(), [5])


def test_a_send_and_its_placeholder_share_one_verdict():
    node = Node()
    node.post_receives(8)
    node.message(0)
    with counted("duplicate_request", 1):
        for psn in 0, 1:
            send(node.packet(SEND, psn=psn, short=psn, dest=0, src=0, qkey=0))
        report = node.message(1)
    equal((report.psn, report.word, report.short, report.payload[8:]), (2, 0, 2, bytes([ABSENT << 4])))
    equal(node.delivered(), [0])


def test_only_the_newest_token_holds():
    node = Node()
    node.post_receives(8)
    node.message(0)
    old, unused, new = node.token, new_token(), new_token()
    node.token = new
    equal(node.message(0).psn, 1)
    for node.token in old, unused, new ^ 1 << 40, new ^ 1, 0:
        with counted("rx_no_session"):
            reset = node.message(1)
        equal((reset.kind, reset.token), (RESET, node.token))
    equal(node.delivered(), [0, 0])


def other_host(number):
    """A socket at another of this namespace's addresses. Tern's packets to those hardly move."""
    host = socket.socket(type=socket.SOCK_DGRAM)
    host.bind((f"198.18.0.{number}", PORT))
    host.settimeout(PATIENCE)
    return host


def ask(host, packet):
    host.sendto(encode(packet), (TERN, PORT))
    return Packet(*HEADER.unpack_from(host.recv(65536))[1:])


def test_a_new_session_leaves_what_others_are_promised():
    with other_host(100) as host:
        before = ask(host, Packet(SEND, token=1)).word
        for _ in range(2):
            Node().message(0)
        assert ask(host, Packet(SEND, token=1)).word > before


def test_answers_reads():
    node = Node()
    node.mr.write("tern" * 600, 2400)
    send(node.packet(READ, psn=9, short=1024, payload=struct.pack("!QII", node.mr.buf, node.mr.rkey, 2400)))
    send(node.packet(READ_PROBE, word=77))
    replies = [receive(ANSWER, ECHO) for _ in range(4)]
    equal([(reply.psn, len(reply.payload)) for reply in replies[:3]], [(9, 1024), (10, 1024), (11, 352)])
    equal(b"".join(reply.payload for reply in replies), b"tern" * 600)
    equal((replies[3].kind, replies[3].word), (ECHO, 77))

    send(node.packet(READ, short=1024, payload=struct.pack("!QII", node.mr.buf + 1, node.mr.rkey, MEMORY)))
    refusal = receive(ANSWER, READ_REFUSED)
    equal((refusal.kind, refusal.word), (READ_REFUSED, NO_ACCESS))


def test_each_response_of_a_burst_has_its_crc_wherever_the_psn_carries():
    node = Node()
    whole = struct.pack("!QII", node.mr.buf, node.mr.rkey, 4096)
    for bit in range(2, 33):
        first = (1 << bit) - 2
        send(node.packet(READ, psn=first, short=1024, payload=whole))
        equal([receive(ANSWER).psn for _ in range(4)], [(first + index) % (1 << 32) for index in range(4)])


def test_a_late_packet_of_a_write_places_nothing():
    node = Node()
    equal([node.write(1, b"cd", 4, offset=2), node.write(0, b"ab", 4)], [0, 0])
    equal(node.mr.read(4, 0), b"abcd")
    node.mr.write("mine", 4)
    send(node.packet(SEND, psn=2, short=2, dest=0, src=0))
    equal([node.write(psn, b"xx", 4) for psn in (0, 1, 2)], [0, 0, ABSENT])
    equal(node.write(4, b"", 0, oldest=4), 0)
    node.write(3, b"xx", 4)
    equal(node.mr.read(4, 0), b"mine")


def test_immediate_data_needs_the_rest_of_its_write():
    node = Node()
    node.post_receives(8)
    equal(node.write(1, b"cd", 4, needs=1), EARLY)
    equal((node.write(0, b"ab", 4), node.write(1, b"cd", 4, needs=1)), (0, EARLY))
    equal(node.write(2, b"ab", MEMORY + 1), NO_ACCESS)
    equal(node.write(3, b"cd", 4, needs=1), EARLY)
    equal((node.mr.read(4, 0), node.delivered()), (b"ab\0\0", []))
    equal([node.write(4, b"AB", 4), node.write(5, b"CD", 4, needs=1), node.write(5, b"xx", 4, needs=0)],
          [0, 0, 0])
    equal((node.mr.read(4, 0), node.delivered()), (b"ABCD", [3]))


tokens = itertools.count(1 << 40)


def welcome(features):
    """Gives Tern's sender a new session, ending any that it has, and returns the cookie."""
    while (heard := receive(HELLO, SEND, SEND_PROBE, WRITE)).kind != HELLO:
        send(Packet(RESET, token=heard.token, word=0xffffffff))
    send(Packet(WELCOME, features, heard.psn, token := next(tokens), word=1420))
    return token


def acknowledge(token, psn, statuses=b"", bitmap=0, echo=0):
    """All PSNs before this one have arrived. The statuses are from PSN 0 on."""
    sack = struct.pack("!IIQ", echo, 0, bitmap)
    send(Packet(REPORT, 2 * len(statuses), psn, token, payload=sack + statuses))


def packet_of(kind, psn):
    while (heard := receive(kind)).psn != psn:
        pass
    return heard


def test_a_write_sends_early_immediate_data_again_after_the_rest():
    node = Node()
    node.post(3000, write=True)
    token = welcome(KNOWS_ALL)
    packets = [packet_of(WRITE, psn) for psn in range(3)]
    equal([(p.kind & IMM, *TARGET.unpack_from(p.payload)[2:], len(p.payload) - TARGET.size) for p in packets],
          [(0, 3000, 0, 1400), (0, 3000, 1400, 1400), (IMM, 3000, 2, 200)])
    acknowledge(token, 1, bytes([0, EARLY]), bitmap=0b100)
    while (heard := receive(WRITE, SEND_PROBE)).kind == SEND_PROBE:
        acknowledge(token, 1, bytes([0, EARLY]), bitmap=0b100, echo=heard.word)
    equal(heard.psn, 1)
    acknowledge(token, 3, bytes([0, EARLY]))
    last = packet_of(WRITE, 3)
    equal((last.kind & IMM, TARGET.unpack_from(last.payload)[3], node.completions()), (IMM, 0, []))
    acknowledge(token, 4)
    equal([wc.status for wc in eventually(node.completions)], [0])
    send(Packet(RESET, token=token))


def test_a_refused_write_ends_only_when_no_packet_can_arrive():
    node = Node()
    node.post(3000, write=True)
    token = welcome(KNOWS_ALL)
    packet_of(WRITE, 2)
    refusal = (token, 1, bytes([NO_ACCESS, EARLY]), 0b100)
    acknowledge(*refusal)
    while (heard := receive(SEND, SEND_PROBE)).kind == SEND_PROBE:
        acknowledge(*refusal, echo=heard.word)
    equal((heard.psn, heard.dest, heard.payload, node.completions()), (1, 0, b"", []))
    acknowledge(token, 3, bytes([NO_ACCESS | ABSENT << 4, EARLY]))
    equal([wc.vendor_err for wc in eventually(node.completions)], [7])
    send(Packet(RESET, token=token))


def test_a_peer_that_knows_no_writes_gets_none_until_it_is_upgraded():
    node = Node()
    node.post(3000, write=True)
    token = welcome(0)
    equal(receive(SEND, WRITE)[3:7], (token, 0, 0, 0))
    acknowledge(token, 1, bytes([NO_QP]))
    equal([wc.vendor_err for wc in eventually(node.completions)], [FEATURE_MISMATCH])
    explained(f"{STRANGER} runs Tern 0.1.0, whose SRD has no WRITE")
    node.post(10, write=True)
    packet_of(SEND, 1)
    send(Packet(RESET, token=token))
    token = welcome(KNOWS_ALL)
    packet_of(WRITE, 0)
    acknowledge(token, 1)
    equal([wc.status for wc in eventually(node.completions)], [0])
    send(Packet(RESET, token=token))


def test_a_burst_of_responses_places_only_the_sound_ones():
    node, size, count = Node(), 1408, 6
    pieces = [bytes([65 + index]) * size for index in range(count)]
    node.post(count * size, read=True)
    token = welcome(KNOWS_ALL)
    request = packet_of(READ, 0)
    equal((request.short, struct.unpack("!QII", request.payload)[2]), (size, count * size))

    def response(psn, data=None, cookie=token):
        return encode(Packet(ANSWER, psn=psn, token=cookie, payload=data or pieces[psn]))

    def send_burst(*packets):
        cut = socket.IPPROTO_UDP, UDP_SEGMENT, struct.pack("H", len(packets[0]))
        cable.sendmsg(packets, [cut], 0, (TERN, PORT))

    wrong, empty = b"x" * size, bytes(size)
    with counted("rx_bad_crc"):
        send_burst(response(0), response(1), response(2).replace(b"CCCC", b"CxCC", 1), response(3))
    eventually(lambda: node.mr.read(4 * size, 0) == b"".join([*pieces[:2], empty, pieces[3]]))
    with counted("rx_stray_response", 2):
        send_burst(response(2), response(3, wrong), response(4, wrong, token + 1))
    send_burst(response(4), response(5), response(6, wrong))
    equal([wc.status for wc in eventually(node.completions)], [0])
    equal(node.mr.read((count + 1) * size, 0), b"".join([*pieces, empty]))
    send(Packet(RESET, token=token))


def explained(*endings):
    said = subprocess.check_output(["ternctl", "why"], text=True)
    for ending in endings:
        assert f": {ending}\n" in said, f"wanted '{ending}', but ternctl why says: {said}"


def test_counts_what_is_unsound():
    node = Node()
    good = node.packet(SEND, payload=b"text")
    with counted("rx_bad_crc"):
        send(encode(good).replace(b"text", b"test"))
    read = node.packet(READ, short=1024, payload=struct.pack("!QII", 0, 0, 64 * 1024 + 1))
    bad = [b"", encode(good)[:31], encode(good, version=2), good._replace(kind=13), good._replace(short=960),
           read, read._replace(short=0), read._replace(payload=b""),
           good._replace(kind=WRITE), good._replace(kind=WRITE, payload=TARGET.pack(0, 0, 4, 1) + b"text"),
           good._replace(kind=WRITE | IMM, payload=TARGET.pack(0, 0, 3, 0) + b"text"),
           good._replace(kind=WRITE | IMM, payload=TARGET.pack(0, 0, 4, 1) + b"text")]
    with counted("rx_malformed", len(bad)):
        for packet in bad:
            send(packet)
    with counted("rx_stray_response", 2):
        send(node.packet(WELCOME))
        send(node.packet(RESET))
    with counted("rx_no_qp"):
        send(good._replace(dest=1))
    with counted("rx_no_session"):
        send(good._replace(token=1))
    explained(
        f"a packet of 36 bytes from {STRANGER} has a wrong CRC; it was damaged on the way, or is not SRD",
        f"a packet from {STRANGER} has 36 bytes, which no SRD packet of its kind has",
        f"a packet from {STRANGER} has version 1 and kind 13, which this release does not know",
        f"the fields of a packet from {STRANGER}, of kind 12 and with 4 bytes of payload, are out of "
        "range or contradict each other",
        f"{STRANGER} sent to QP 1, which does not exist",
        f"{STRANGER} used a session that this device does not know, as it does after a restart of "
        "either device")


def near(rng, value, bits):
    return rng.choice([value, value + rng.randrange(-3, 70), value + rng.randrange(-1100, 1100),
                       value + (1 << bits - 1), rng.getrandbits(bits)]) % (1 << bits)


def test_survives_any_request():
    rng, node = random.Random(1), Node()
    psn = 0
    for turn in range(1500):
        psn = near(rng, psn, 32) if turn % 20 == 0 else psn
        payload = rng.choice([rng.randbytes(rng.randrange(40)), struct.pack(
            "!QII", near(rng, node.mr.buf, 64), node.mr.rkey, near(rng, 0, 13))])
        payload += struct.pack("!I", rng.randrange(3)) * rng.randrange(3)
        send(node.packet(rng.choice([*range(6), WRITE]) | rng.choice([0, IMM, ASKS]),
                         psn=near(rng, psn, 32), short=near(rng, rng.choice([0, 1024]), 16),
                         word=rng.getrandbits(32), payload=payload))
        if turn % 50 == 0:
            new_token()
    drain()
    test_delivers_at_once_in_any_order_and_only_once()


def test_each_request_ends_once_whatever_the_replies():
    rng, node = random.Random(2), Node()
    token, posted, ended = 100, 0, 0
    for _ in range(400):
        while posted - ended < 16:
            node.post(rng.randrange(5000) if posted % 2 else 10, read=posted % 2, write=posted % 4 == 3)
            posted += 1
        try:
            heard = receive(HELLO, SEND, SEND_PROBE, READ, READ_PROBE, WRITE, patience=0.01)
        except TimeoutError:
            heard = Packet(SEND, token=token)
        if heard.kind == HELLO:
            send(Packet(WELCOME, KNOWS_ALL, heard.psn, token := token + 1, word=near(rng, 1420, 32)))
        else:
            token = heard.token
        for _ in range(4):
            kind = rng.choices([REPORT, ANSWER, ECHO, READ_REFUSED, RESET], [20, 20, 5, 2, 0.3])[0]
            verdicts = rng.randrange(20)
            length = 8 * rng.randrange(1, 4) + (verdicts + 1) // 2 if kind == REPORT else heard.short % 1421
            send(Packet(kind, verdicts, near(rng, heard.psn, 32), token, word=near(rng, heard.psn, 32),
                        payload=rng.randbytes(length)))
        ended += len(node.completions())

    assert ended > 16
    node.qp.modify(QPAttr(qp_state=e.IBV_QPS_ERR), e.IBV_QP_STATE)
    equal(ended + len(eventually(node.completions)) if posted > ended else ended, posted)


def test_slow_peers_leave_room_for_anothers_reads():
    node = Node()
    whole = struct.pack("!QII", node.mr.buf, node.mr.rkey, MEMORY)
    hosts = [other_host(number) for number in range(1, 67)]
    cookies = [ask(host, Packet(HELLO)).token for host in hosts]
    for host, token in zip(hosts, cookies):
        read = encode(node.packet(READ, token=token, short=1024, payload=whole))
        host.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, len(read))
        for _ in range(10):
            host.sendto(read * 64, (TERN, PORT))
        host.close()
    send(node.packet(READ, psn=9, short=1024, payload=struct.pack("!QII", node.mr.buf, node.mr.rkey, 10)))
    equal(receive(ANSWER).psn, 9)


if __name__ == "__main__":
    random.seed(1)
    run_cases(globals(), clean_up)
