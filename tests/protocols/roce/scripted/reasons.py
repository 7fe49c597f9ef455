# SPDX-License-Identifier: GPL-2.0-only
"""What "ternctl why" says about packets that no sound peer sends."""

import socket
import subprocess

import pyverbs.enums as e

import packet as p
from checks import eventually
from endpoint import MTU
from peer import Peer, main, noise


def why(*arguments: str) -> str:
    return subprocess.run(["ternctl", "why", *arguments], check=True, text=True, capture_output=True).stdout


def explained(*sentences: str) -> None:
    """Each sentence must end a line. The records are then forgotten."""
    for sentence in sentences:
        assert eventually(lambda: f": {sentence}\n" in why()), why()
    why("clear")


def test_invalid_requests() -> None:
    for packets in ([(p.SEND_FIRST, MTU, 0), (p.WRITE_LAST, 4, 0)], [(p.WRITE_ONLY, 12, 8)],
                    [(p.READ_REQUEST, 0, 0xffffffff)]):
        peer = Peer()
        peer.near.post_receive()
        for psn, (opcode, size, length) in enumerate(packets):
            peer.send(opcode, psn, noise(size), length=length)
        peer.expect_nak(len(packets) - 1, p.NAK_INVALID)
        assert eventually(peer.near.completions)[0].vendor_err
    explained(f"the peer's packet with opcode {p.WRITE_LAST:#x} is out of place, since a SEND is in progress",
              "the peer's WRITE should have 8 bytes, but its packets bring 12 bytes",
              "the peer asks for 4,294,967,295 bytes in one request, "
              "but may ask for at most 2,147,483,648 bytes")


def test_invalid_responses() -> None:
    peer = Peer()
    peer.near.post(e.IBV_WR_RDMA_READ, 100)
    peer.expect_psns(0)
    peer.ack(0, 0x7f)
    peer.respond(0, noise(96))
    assert peer.near.expect_completion(status=e.IBV_WC_LOC_LEN_ERR).vendor_err

    peer = Peer()
    peer.near.post(e.IBV_WR_RDMA_READ, 8)
    peer.expect_psns(0)
    peer.atomic_ack(0, 0)
    assert peer.near.expect_completion(status=e.IBV_WC_BAD_RESP_ERR).vendor_err
    explained("the peer's response with opcode 0x11 has the invalid AETH syndrome 0x7f",
              "the peer's response has a packet of 96 bytes where 100 bytes were due; "
              "check that both QPs have the same path_mtu",
              "the peer responded with opcode 0x12, which does not suit this request")


def test_retries_spent_on_sequence_naks() -> None:
    peer = Peer(retries=1)
    peer.near.post(e.IBV_WR_SEND, 5)
    for _ in range(2):
        peer.expect_psns(0)
        peer.ack(0, p.NAK_SEQUENCE)
    peer.near.expect_completion(status=e.IBV_WC_RETRY_EXC_ERR)
    explained(f"QP {peer.qp} at {socket.inet_ntoa(peer.source)} answers, but the packet with PSN "
              f"{peer.first_psn:#x} or its response was lost every time (tries: 2); "
              "check for heavy loss, or a link with too small an MTU")


def test_reordered_first_packets_are_no_wrong_psn() -> None:
    peer = Peer()
    for early in 2, 5, 1, 4, 3:
        peer.request(p.WRITE_ONLY, early)
    peer.expect_nak(0, p.NAK_SEQUENCE)
    peer.request(p.WRITE_ONLY, 0)
    peer.expect_ack(0)
    assert "begin with PSN" not in why(), why()


def test_dropped_packets() -> None:
    peer = Peer(service=p.UC)
    source, body = socket.inet_ntoa(peer.source), peer.body(p.SEND_ONLY, 0, b"data")
    peer.transmit(p.flip_bit(peer.wrap(body), -1))
    peer.send(p.SEND_ONLY, 0, version=1)
    peer.send(p.SEND_ONLY, 0, pkey=0x8001)
    peer.transmit(peer.wrap(p.Packet(p.RC | p.SEND_ONLY, 0, b"", peer.near.qp.qp_num).encode()))
    peer.cable.send_v1(p.encapsulate_v1(peer.source, peer.target, body))
    peer.send(p.SEND_LAST, 2, b"data")
    explained(f"a packet of 20 bytes from {source} has a wrong ICRC; "
              "it was damaged, or NAT has rewritten its headers",
              f"a packet of 16 bytes from {source} has the unknown opcode 0x24, "
              "or a version or length that does not suit that opcode",
              f"a packet from {source} has P_Key 0x8001, but this QP has 0xffff; "
              "the partitions must be the same, and one end a full member; check pkey_index",
              f"a packet from {source} has opcode 0x4, which this UC QP does not take; "
              "check that both QPs are of the same type",
              f"{source} sends RoCE v1, which this device does not have; "
              "give the sender a RoCE v2 GID index, or set tern_roce.roce_v1 and add the device again",
              f"PSN {peer.first_psn + 2:#x} came where {peer.first_psn:#x} was due, "
              "and UC drops a message that lacks a packet; "
              "packets were lost, or rq_psn is not the peer's sq_psn")


if __name__ == "__main__":
    why("clear")
    main(globals())
