# SPDX-License-Identifier: GPL-2.0-only
"""What the benchmarks make of samples: verdicts, tables, the chart, profiles and the published page."""

import io
import tempfile
import unittest
from contextlib import redirect_stderr
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

from benchmark import TOP, chart, groups, options, perf, publish, storage, table, targets
from benchmark.machine import Failure
from benchmark.results import Method, Results
from benchmark.rounds import Plan, Sample
from benchmark.rows import ROWS


def results_of(row, name, source="an emulator", **peers):
    """A text in place of a figure is a round that failed."""
    samples = [Sample("clock", row, peer, failure=value) if isinstance(value, str)
               else Sample("clock", row, peer, value if name is None else {name: value})
               for peer, values in peers.items() for value in values]
    plan = Plan("clock", [row], list(peers), 3, 1)
    return Results("abc", "2000-01-01", [Method(plan, source, "QEMU", "6.12", "a <wire>")], samples)


def writes(source="an emulator", **peers):
    return results_of("write", "bytes/s", source, **peers)


def cells(results, title):
    line, = (line for line in table.report(results, True).splitlines() if line.startswith(f"| {title} |"))
    return [cell.strip() for cell in line.split("|")[2:-1]]


class Verdicts(unittest.TestCase):
    def test_median_range_and_ratio(self):
        results = writes(tern=[900e6, 100e6, 200e6], rxe=[50e6], tcp=[400e6])
        self.assertEqual(cells(results, "1 MiB WRITE, MB/s"),
                         ["200 (100-900)", "50.0", "400", "4.00", "0.500", ">= 4 rxe", "yes"])

    def test_near_miss(self):
        self.assertEqual(cells(writes(tern=[199.9e6], rxe=[50e6]), "1 MiB WRITE, MB/s")[-1], "NO")

    def test_failed_round_gives_no_figure_and_no_verdict(self):
        results = writes(tern=[900e6, "it hung"], rxe=[50e6])
        self.assertEqual(cells(results, "1 MiB WRITE, MB/s"), ["-", "50.0", "-", "-", "-", ">= 4 rxe", "-"])
        self.assertIn("No figure for Tern in write, by clock: it hung", table.report(results))

    def test_both_rivals_must_be_beaten(self):
        for tcp, verdict in (([1e6], "yes"), ([2e6], "NO"), ([], "-")):
            results = results_of("nvme-read", "bytes/s", tern=[2e6], rxe=[1e6], tcp=tcp)
            self.assertEqual(cells(results, "NVMe-oF 128 KiB reads, MB/s")[-1], verdict)

    def test_one_resend_in_any_round_misses(self):
        rounds = [{"bytes/s": 9, "one bytes/s": 10, "least share": 1, "resent": n} for n in (0, 1, 0)]
        results = results_of("busy", None, tern=rounds)
        self.assertEqual(cells(results, "1,000 busy QPs, packets resent")[-1], "NO")
        self.assertEqual(cells(results, "1,000 busy QPs, MB/s")[-3:], ["0.900", ">= 0.8 x", "yes"])

    def test_only_a_failure_of_terns_fails_the_run(self):
        hung = ["it hung"]
        self.assertFalse(writes(tern=[1], rxe=hung, tcp=hung, siw=hung).tern_has_failed())
        for peer in ("tern", "no-bursts", "own", "iwarp", "ib", "srd"):
            self.assertTrue(writes(**{peer: [1, "it hung"]}, tcp=[1]).tern_has_failed())


def unshown(results):
    """The samples that no line of the report shows."""
    shown = {(line.measure, line.row, peer)
             for line in targets.lines_in(results) for peer in (line.peer, *line.rivals)}
    return {(sample.measure, sample.row, sample.peer) for sample in results.samples} - shown


def plans_for(words):
    with patch("sys.argv", ["run", *words.split()]):
        return options.plans(options.parse(""))


class Coverage(unittest.TestCase):
    def test_every_sample_is_shown(self):
        everything = f"--measures native clock instructions routed --rows {' '.join(ROWS)}"
        for words in ("", "--hosts a:eth0 b:eth0", everything):
            samples = [Sample(plan.measure, row, peer, failure="not taken")
                       for plan in plans_for(words) for peer in plan.peers for row in plan.rows_of(peer)]
            self.assertEqual(unshown(Results("abc", samples=samples)), set())

    def test_published_data_is_shown_whole(self):
        results = Results.load(TOP / "Documentation/performance/results.json")
        self.assertEqual(unshown(results), set())
        self.assertIn("targets met", table.report(results))
        ElementTree.fromstring(chart.draw(results))

    def test_latency_by_the_clock_takes_nine_rounds(self):
        rounds = {row: plan.rounds for plan in plans_for("--measures clock") for row in plan.rows}
        self.assertEqual({rounds[row] for row in ("latency", "ping", "iwarp-latency", "cores")}, {9})
        self.assertNotIn("write", rounds)


class DiskChecks(unittest.TestCase):
    def test_reads(self):
        storage.check_reads([3, 1], [1, 2, 3])
        self.assertRaisesRegex(Failure, "not on the disk", storage.check_reads, [3, 0], [1, 2, 3])

    def test_writes(self):
        before = [1, 2, 3, 4]
        storage.check_writes([7, 8], before, [8, 2, 7, 7], 100)
        self.assertRaisesRegex(Failure, "not written", storage.check_writes, [7, 8], before, [8, 9, 7, 7], 4)
        self.assertRaisesRegex(Failure, "only 1 blocks", storage.check_writes, [7], before, [7, 2, 3, 4], 100)


class Chart(unittest.TestCase):
    def test_bars_are_in_proportion(self):
        picture = ElementTree.fromstring(chart.draw(writes(tern=[2e6], rxe=["it hung"], tcp=[4e6])))
        widths = [float(bar.get("width")) for bar in picture.findall(".//{*}rect")]
        self.assertEqual(widths, [chart.BAR_WIDTH / 2, chart.BAR_WIDTH])
        self.assertIn("no figure", picture.itertext())

    def test_native_figures_replace_the_emulated_clock(self):
        results = writes(tern=[1e6])
        for measure, row, peers in (("native", "write-gro", ("tern", "tcp")),
                                    ("instructions", "write-plain", ("no-bursts", "rxe"))):
            results.methods.append(Method(Plan(measure, [row], list(peers), 1, 1), "there", "", "", "veth"))
            results.samples += [Sample(measure, row, peer, {"bytes/s": 5e8}) for peer in peers]
        picture = ElementTree.fromstring(chart.draw(results))
        panels = [[text.text for text in panel.findall("{*}text")] for panel in picture.findall("{*}g")]
        self.assertEqual([[texts[0], *texts[2:]] for texts in panels],
                         [["as on an ordinary NIC, MB/s", "Tern", "500", "TCP", "500"],
                          ["as toward a card, instructions/byte", "Tern", "2.00", "rxe", "2.00"]])

    def test_names_an_emulator_only_if_there_was_one(self):
        self.assertIn("come from an emulator", chart.draw(writes(tern=[1])))
        self.assertNotIn("emulator", chart.draw(writes("two hosts", tern=[1])))


class Publishing(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.enterContext(patch.object(publish, "PAGE", self.folder / "performance.md"))
        self.results = writes(tern=[200e6], rxe=[50e6])

    def test_rewrites_only_between_the_markers(self):
        self.page.write_text(f"head\n{publish.BEGIN}\nstale\n{publish.END}\ntail\n")
        publish.publish(self.results)
        tables = table.report(self.results, True)
        self.assertEqual(self.page.read_text(), f"head\n{publish.BEGIN}\n\n{tables}\n\n{publish.END}\ntail\n")
        self.assertEqual(Results.load(self.folder / "performance/results.json"), self.results)
        self.assertEqual((self.folder / "performance/chart.svg").read_text(), chart.draw(self.results))

    def test_needs_the_markers_in_order(self):
        for text in ("nothing\n", f"{publish.BEGIN}\n", f"{publish.END}\n{publish.BEGIN}\n"):
            self.page.write_text(text)
            self.assertRaisesRegex(SystemExit, "needs these two lines", publish.publish, self.results)
            self.assertEqual(self.page.read_text(), text)

    def test_refuses_other_data(self):
        for text in ("{", "[]", '{"format": 0}'):
            self.page.write_text(text)
            self.assertRaisesRegex(SystemExit, "cannot read results", Results.load, self.page)

    def test_amending_replaces_whole_rows_and_says_so(self):
        self.page.write_text(f"{publish.BEGIN}\n{publish.END}\n")
        publish.publish(writes(tern=[200e6], rxe=[50e6]))
        publish.publish(results_of("read", "bytes/s", tern=[300e6], rxe=[60e6]), amend=True)
        publish.publish(results_of("read", "bytes/s", tern=[400e6]), amend=True)
        published = Results.load(self.folder / "performance/results.json")
        self.assertEqual(cells(published, "1 MiB WRITE, MB/s")[:2], ["200", "50.0"])
        self.assertEqual(cells(published, "1 MiB READ, MB/s")[:2], ["400", "-"])
        self.assertEqual(self.page.read_text().count("The rows read are from commit abc"), 1)


class Profiles(unittest.TestCase):
    def test_names_and_groups(self):
        kallsyms = ("ffffffffc0000000 t send_burst\t[tern_transport]\n"
                    "ffffffffc0000100 t fold_crc32\t[tern_core]\n"
                    "ffffffff81000000 T udp_rcv\nffffffff81000100 T kfree\n")
        hits = ("  a ffffffffc00000ff\n  a ffffffffc0000100\n  a ffffffff81000001\n  a ffffffff81000101\n"
                "  two words     7ffff7000000\n")
        self.assertEqual([(place.symbol, place.group) for place in perf.resolve(hits, kallsyms)],
                         [("send_burst", groups.DRIVER), ("fold_crc32", groups.COPY),
                          ("udp_rcv", groups.NETWORK), ("kfree", groups.ALLOCATOR),
                          ("two words", groups.USER)])

    def test_leaves_out_start_and_end(self):
        spin, work = perf.Place("perftest", groups.USER), perf.Place("udp_rcv", "")
        traffic = [spin, work] * 5 * perf.SLICE
        greeting = [work] * perf.SLICE + [spin] * 10 * perf.SLICE
        self.assertEqual(perf.steady(greeting + traffic + [spin] * 3 * perf.SLICE), traffic)


class Options(unittest.TestCase):
    def test_objections(self):
        for words, why in (("--profile", "needs --rows"),
                           ("--rounds 0", "not above zero"),
                           ("--hosts a b:eth0", "not [USER@]HOST:INTERFACE"),
                           ("--hosts a:eth0 b:eth0 --rows busy", "in one machine"),
                           ("--hosts a:eth0 b:eth0 --measures instructions", "by the clock"),
                           ("--rows busy --peers tcp", "none of these rows")):
            with patch("sys.argv", ["run", *words.split()]), redirect_stderr(io.StringIO()) as errors:
                self.assertRaises(SystemExit, options.parse, "")
            self.assertIn(why, errors.getvalue())


if __name__ == "__main__":
    unittest.main()
