# SPDX-License-Identifier: GPL-2.0-only
"""RoCE packets, from the IP header or GRH on, as the InfiniBand specification lays them out."""

import struct
import zlib
from dataclasses import dataclass

PORT = 4791
UDP = 17
BTH = 0x1b
V1_ETHERTYPE = b"\x89\x15"
PSN_MASK = 0xffffff

(SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_LAST_IMM, SEND_ONLY, SEND_ONLY_IMM,
 WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_LAST_IMM, WRITE_ONLY, WRITE_ONLY_IMM,
 READ_REQUEST, READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY,
 ACK, ATOMIC_ACK, COMPARE_SWAP, FETCH_ADD) = range(0x15)
SEND_LAST_INVALIDATE, SEND_ONLY_INVALIDATE = 0x16, 0x17
RC, UC, UD, XRC = 0x00, 0x20, 0x60, 0xa0
CNP, REPORT, PROBE = 0x81, 0xc0, 0xc1
ECT, CE = 2, 3

# AETH syndromes. An ACK adds a credit code, and an RNR NAK a timer code.
NO_CREDITS = 0x1f
RNR_NAK = 0x20
NAK_SEQUENCE, NAK_INVALID, NAK_ACCESS, NAK_OPERATIONAL, NAK_XRC_VIOLATION = range(0x60, 0x65)

RETH = ("address", "Q"), ("rkey", "I"), ("length", "I")
AETH = (("aeth", "I"),)
DETH = ("qkey", "I"), ("source_qp", "I")
XRCETH = (("srq", "I"),)
IMM = (("imm", "I"),)
ATOMIC_ETH = ("address", "Q"), ("rkey", "I"), ("swap_add", "Q"), ("compare", "Q")

# The extended headers of each opcode that is defined.
HEADERS = dict.fromkeys(range(FETCH_ADD + 1), ()) | {
    SEND_LAST_IMM: IMM, SEND_ONLY_IMM: IMM, WRITE_FIRST: RETH, WRITE_LAST_IMM: IMM,
    WRITE_ONLY: RETH, WRITE_ONLY_IMM: RETH + IMM, READ_REQUEST: RETH, READ_FIRST: AETH,
    READ_LAST: AETH, READ_ONLY: AETH, ACK: AETH, ATOMIC_ACK: AETH + (("original", "Q"),),
    COMPARE_SWAP: ATOMIC_ETH, FETCH_ADD: ATOMIC_ETH,
    SEND_LAST_INVALIDATE: (("rkey", "I"),), SEND_ONLY_INVALIDATE: (("rkey", "I"),),
    UD | SEND_ONLY: DETH, UD | SEND_ONLY_IMM: DETH + IMM}
HEADERS |= {UC | opcode: HEADERS[opcode] for opcode in range(READ_REQUEST)}
# XRC has RC's operations, and every packet of a request has an XRCETH.
XRC_HEADERS = {XRC | opcode: (() if READ_FIRST <= opcode <= ATOMIC_ACK else XRCETH) + headers
               for opcode, headers in HEADERS.items() if opcode < UC}
ALL_HEADERS = HEADERS | XRC_HEADERS


def header_layout(opcode):
    return struct.Struct("!" + "".join(code for _, code in ALL_HEADERS.get(opcode, ())))


@dataclass
class Packet:
    """The transport's part of a packet. `ip` is the whole of one that was received."""
    opcode: int
    psn: int
    payload: bytes = b""
    qp: int = 0
    ack_request: bool = False
    solicited: bool = False
    migrated: bool = True
    version: int = 0
    pkey: int = 0xffff
    reserved: bool = False
    becn: bool = False
    selective: bool = False
    ack_flags: int = 0
    address: int = 0
    rkey: int = 0
    length: int = 0
    swap_add: int = 0
    compare: int = 0
    original: int = 0
    aeth: int = 0
    imm: int = 0
    qkey: int = 0
    source_qp: int = 0
    srq: int = 0
    padding: bytes = b""
    ip: bytes = b""

    def __repr__(self):
        fields = "".join(f" {name} {getattr(self, name):#x}"
                         for name, _ in ALL_HEADERS.get(self.opcode, ()))
        return f"<opcode {self.opcode:#x} PSN {self.psn:#x}{fields}, {len(self.payload)} bytes>"

    @property
    def syndrome(self):
        return self.aeth >> 24

    @property
    def msn(self):
        return self.aeth & PSN_MASK

    @property
    def is_ack(self):
        return self.opcode in (ACK, XRC | ACK) and self.syndrome < RNR_NAK

    def encode(self):
        """From the BTH up to the ICRC."""
        pad = -len(self.payload) % 4
        flags = self.solicited << 7 | self.migrated << 6 | pad << 4 | self.version
        bth = struct.pack("!BBHII", self.opcode, flags, self.pkey,
                          self.becn << 30 | self.reserved * 0x3f << 24 | self.qp,
                          self.ack_request << 31 | self.selective << 30 | self.ack_flags << 24
                          | self.reserved * 0x7f << 24 | self.psn & PSN_MASK)
        values = (getattr(self, name) for name, _ in ALL_HEADERS.get(self.opcode, ()))
        return bth + header_layout(self.opcode).pack(*values) + self.payload + bytes(pad)


def decode(ip):
    body = ip[bth_offset(ip):-4]
    opcode, flags, pkey, qp, psn = struct.unpack_from("!BBHII", body)
    layout = header_layout(opcode)
    fields = zip((name for name, _ in ALL_HEADERS.get(opcode, ())), layout.unpack_from(body, 12))
    end = len(body) - (flags >> 4 & 3)
    return Packet(opcode, psn & PSN_MASK, body[12 + layout.size:end], qp & PSN_MASK,
                  ack_request=bool(psn >> 31), solicited=bool(flags & 0x80),
                  migrated=bool(flags & 0x40), version=flags & 0xf, pkey=pkey,
                  reserved=bool(qp >> 24 or psn >> 24 & 0x7f), padding=body[end:], ip=ip,
                  becn=bool(qp >> 30 & 1), selective=bool(psn >> 30 & 1), ack_flags=psn >> 24 & 7,
                  **dict(fields))


def is_ipv4(ip):
    return ip[0] >> 4 == 4


def udp_offset(ip):
    return (ip[0] & 0xf) * 4 if is_ipv4(ip) else 40


def is_v1(ip):
    return not is_ipv4(ip) and ip[6] == BTH


def bth_offset(ip):
    return 40 if is_v1(ip) else udp_offset(ip) + 8


def udp_header(ip):
    """Source port, destination port, length and checksum."""
    return struct.unpack_from("!4H", ip, udp_offset(ip))


def traffic_class(ip):
    return ip[1] if is_ipv4(ip) else int.from_bytes(ip[:2], "big") >> 4 & 0xff


def addresses(ip):
    return (ip[12:16], ip[16:20]) if is_ipv4(ip) else (ip[8:24], ip[24:40])


def roce_in(frame):
    """The RoCE packet in an Ethernet frame, less the frame's padding, or None."""
    if frame[12:14] == b"\x81\x00":
        frame = frame[4:]
    ip = frame[14:]
    if frame[12:14] == V1_ETHERTYPE:
        return ip[:40 + int.from_bytes(ip[4:6], "big")]
    if frame[12:14] == b"\x08\x00" and ip[9] == UDP:
        ip = ip[:int.from_bytes(ip[2:4], "big")]
    elif frame[12:14] == b"\x86\xdd" and ip[6] == UDP:
        ip = ip[:40 + int.from_bytes(ip[4:6], "big")]
    else:
        return None
    return ip if udp_header(ip)[1] == PORT else None


def icrc(ip):
    """What the last four bytes of this packet should be."""
    masked = bytearray(ip[:-4])
    udp = udp_offset(ip)
    if is_ipv4(ip):
        variant = [1, 8, 10, 11]
    else:
        masked[0] |= 0x0f
        variant = [1, 2, 3, 7]
    if not is_v1(ip):
        variant += [udp + 6, udp + 7]
    for at in *variant, bth_offset(ip) + 4:
        masked[at] = 0xff
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


def internet_checksum(data):
    data += bytes(len(data) % 2)
    return 0xffff - int.from_bytes(data, "big") % 0xffff


def with_udp_checksum(ip):
    udp = udp_offset(ip)
    pseudo = b"".join(addresses(ip)) + struct.pack("!HH", UDP, len(ip) - udp)
    checksum = internet_checksum(pseudo + ip[udp:udp + 6] + ip[udp + 8:])
    return ip[:udp + 6] + struct.pack("!H", checksum) + ip[udp + 8:]


def flip_bit(ip, at):
    return ip[:at] + bytes([ip[at] ^ 0x10]) + (ip[at + 1:] if at != -1 else b"")


def datagram(source, target, data, ip_id=0, port=0xc000, tos=0, ttl=64, flow=0):
    udp = struct.pack("!4H", port, PORT, 8 + len(data), 0) + data
    if len(source) == 16:
        return struct.pack("!IHBB", 6 << 28 | tos << 20 | flow, len(udp), UDP, ttl) \
            + source + target + udp
    start = struct.pack("!BBHHHBB", 0x45, tos, 20 + len(udp), ip_id, 0x4000, ttl, UDP)
    checksum = internet_checksum(start + source + target)
    return start + struct.pack("!H", checksum) + source + target + udp


def encapsulate(source, target, body, **fields):
    """Puts IP and UDP headers before a BTH and what follows it, and the ICRC after."""
    ip = datagram(source, target, body + bytes(4), **fields)
    return ip[:-4] + icrc(ip)


def as_gid(address):
    return (b"\xff\xff" + address if len(address) == 4 else address).rjust(16, b"\0")


def encapsulate_v1(source, target, body, tos=0, ttl=64, flow=0):
    """Puts a GRH before a BTH and what follows it, and the ICRC after."""
    grh = struct.pack("!IHBB", 6 << 28 | tos << 20 | flow, len(body) + 4, BTH, ttl)
    packet = grh + as_gid(source) + as_gid(target) + body
    return packet + icrc(packet + bytes(4))


def segments(first, middle, last, only, data, mtu):
    """The opcode and payload of each packet of a message."""
    pieces = [data[at:at + mtu] for at in range(0, len(data), mtu)] or [b""]
    opcodes = [only] if len(pieces) == 1 else [first, *[middle] * (len(pieces) - 2), last]
    return list(zip(opcodes, pieces))
