# SPDX-License-Identifier: GPL-2.0-only
"""The two ends of a wire, in one guest or on two hosts, and the peers that take turns on it."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from .machine import PATIENCE, Failure, Machine

ROCE_PEERS = {"tern": "Tern", "no-bursts": "bursts off", "rxe": "rxe"}
IWARP_PEERS = {"iwarp": "Tern's iWARP", "iwarp-no-crc": "Tern's iWARP without CRCs",
               "siw-crc": "siw", "siw": "siw"}
BYPASS_PEERS = {"libtern": "libtern", "srd": "Tern's SRD", "calls": "plain RC"}
LIBTERN_PEERS = {"own": "libtern", "own-iwarp": "libtern on iWARP"}
PEERS = (ROCE_PEERS | IWARP_PEERS | BYPASS_PEERS | LIBTERN_PEERS
         | {"stock": "stock provider", "ib": "Tern's InfiniBand", "tcp": "TCP"})
# The peers that are not Tern. A failure of theirs is reported, but is not the run's failure.
OTHERS = ("rxe", "siw", "siw-crc", "tcp")
RNIC_PEERS = (*IWARP_PEERS, "own-iwarp")
PORT = 18600

Values = dict[str, float]
T = TypeVar("T")


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while (found := look()) is None:
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.05)
    return found


@dataclass
class End:
    machine: Machine
    netdev: str
    address: str
    device: str
    programs: str = ""
    cpu: int | None = None
    gid: int = 0

    def add_link(self, driver: str) -> None:
        self.machine.change(["rdma", "link", "add", self.device, "type", driver, "netdev", self.netdev],
                            ["rdma", "link", "delete", self.device])
        self.gid = wait_for(f"the GID of {self.address}", self.find_gid) if driver in ("tern", "rxe") else 0

    def find_gid(self) -> int | None:
        port = f"/sys/class/infiniband/{self.device}/ports/1"
        wanted = (b"\0" * 10 + b"\xff\xff" + socket.inet_aton(self.address)).hex(":", 2)
        for index in range(32):
            # An empty entry has no type to read.
            with suppress(Failure, OSError):
                if (self.machine.read(f"{port}/gids/{index}") == wanted
                        and self.machine.read(f"{port}/gid_attrs/types/{index}") == "RoCE v2"):
                    return index
        return None

    def counter(self, name: str) -> int:
        counters = f"/sys/class/infiniband/{self.device}/ports/1/hw_counters"
        self.machine.write(f"{counters}/lifespan", "0")
        return int(self.machine.read(f"{counters}/{name}"))

    def carried(self, direction: str) -> int:
        return int(self.machine.read(f"/sys/class/net/{self.netdev}/statistics/{direction}_bytes"))

    def pinned(self, command: list[str]) -> list[str]:
        return command if self.cpu is None else ["taskset", "-c", str(self.cpu), *command]


@dataclass
class Testbed:
    client: End
    server: End
    measure: str
    seconds: float
    peer: str = ""
    # What the client's command is run under, such as a profiler.
    wrapper: list[str] = field(default_factory=list)
    counts: dict[tuple[str, str], int] = field(default_factory=dict)

    @property
    def ends(self) -> tuple[End, End]:
        return self.client, self.server

    @property
    def has_one_cpu(self) -> bool:
        """If so, programs sleep on events: polling would take the processor from the work."""
        return self.measure in ("native", "instructions")

    @property
    def is_one_machine(self) -> bool:
        return self.client.machine is self.server.machine

    @property
    def time_limit(self) -> float:
        return PATIENCE + 10 * self.seconds

    def environment(self, end: End) -> list[str]:
        """What goes before a verbs program's command, so that it gets this peer's provider."""
        settings = {f"LD_PRELOAD={end.programs}/libtern.so": self.peer == "libtern",
                    f"RDMAV_DRIVERS={end.programs}/libtern": self.peer in (*LIBTERN_PEERS, "calls")}
        return ["env", *(setting for setting, applies in settings.items() if applies)]

    def program(self, name: str, *arguments: object) -> list[str]:
        """The command for one of our own programs, which drive both ends."""
        return [*self.environment(self.client), f"{self.client.programs}/{name}", *map(str, arguments)]

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is done to the machines inside is undone at its end, on the server first."""
        marks = [(end.machine, end.machine.mark()) for end in self.ends]
        try:
            yield
        finally:
            for machine, mark in reversed(marks):
                machine.unwind(mark)

    def load(self, *modules: str) -> None:
        for end in self.ends:
            end.machine.load(["-a", *modules])

    def load_for(self, peers: list[str]) -> None:
        """Loads what can stay from one peer's turn to the next. rxe cannot: it may hold UDP port 4791."""
        if peers != ["tcp"]:
            self.load("ib_uverbs", "rdma_ucm")
        if {"tern", "no-bursts", "libtern", "calls", "own", "stock"} & set(peers):
            self.load("tern_roce")
        if {"iwarp", "iwarp-no-crc", "own-iwarp"} & set(peers):
            self.load("tern_iwarp")
        if "srd" in peers:
            self.load("tern_srd")
        if "ib" in peers:
            self.load("tern_ib", "ib_umad")

    @contextmanager
    def turn_of(self, peer: str) -> Iterator[None]:
        self.peer = peer
        with self.scope():
            if peer == "rxe":
                self.load("rdma_rxe")
            elif peer.startswith("siw"):
                self.load(peer.replace("-", "_"))
            with self.scope():
                for end in self.ends:
                    if peer in ("rxe", "siw", "siw-crc"):
                        end.add_link(peer.removesuffix("-crc"))
                    elif peer in RNIC_PEERS:
                        end.machine.adjust("/sys/module/tern_iwarp/parameters/crc",
                                           "N" if peer == "iwarp-no-crc" else "Y")
                        end.add_link("tern-iwarp")
                    elif peer == "ib":
                        end.add_link("tern-ib")
                    elif peer == "srd":
                        end.machine.adjust("/sys/module/tern_srd/parameters/amazon_ids", "Y")
                        end.add_link("tern-srd")
                    elif peer != "tcp":
                        # A card agrees to no extension, and each of the others needs one of these.
                        for extension in ("bursts", "selective_repeat"):
                            end.machine.adjust(f"/sys/module/tern_roce/parameters/{extension}",
                                               "N" if peer == "no-bursts" else "Y")
                        end.add_link("tern")
                if peer == "ib":
                    self.manage_subnet()
                yield

    def manage_subnet(self) -> None:
        """One sweep leaves the ports active."""
        def all_are(state: str) -> bool | None:
            return all(end.machine.read(f"/sys/class/infiniband/{end.device}/ports/1/state").endswith(state)
                       for end in self.ends) or None

        wait_for("the link", lambda: all_are("INIT"))
        self.client.machine.run(["opensm", "--once", "--timeout", "2000"], PATIENCE)
        wait_for("the subnet", lambda: all_are("ACTIVE"))

    @property
    def addresses(self) -> list[str]:
        return [end.address for end in self.ends]

    @property
    def devices(self) -> list[object]:
        """As our programs take them: each device with the index of its GID. TCP has none."""
        return [] if self.peer == "tcp" else [word for end in self.ends for word in (end.device, end.gid)]

    def run(self, command: list[str], limit: float | None = None) -> str:
        return self.client.machine.run([*self.wrapper, *command], limit or self.time_limit)

    def pair(self, server: list[str], client: list[str]) -> str:
        job = self.server.machine.serve(server, PORT)
        output = self.run(client)
        self.server.machine.finish(job)
        return output

    def watch_wire(self, direction: str) -> Callable[[float], None]:
        """Returns a check that the client's interface has carried so many bytes since."""
        before = self.client.carried(direction)

        def check(wanted: float) -> None:
            # Some cards' drivers refresh their counters only every few seconds.
            deadline = time.monotonic() + 5
            while (carried := self.client.carried(direction) - before) < wanted:
                if time.monotonic() > deadline:
                    raise Failure(f"only {carried} of {wanted:.0f} bytes crossed {self.client.netdev}")
                time.sleep(0.1)

        return check

    def paced(self, work: str, least: int, run: Callable[[int], tuple[Values, float]]) -> Values:
        """For work that takes a count, and returns its values and seconds: finds one that fills the time."""
        count = self.counts.get((self.peer, work), least)
        while True:
            values, seconds = run(count)
            enough = seconds >= self.seconds / 2
            count = self.counts[self.peer, work] = max(least, round(count * self.seconds / seconds))
            if enough:
                return values
