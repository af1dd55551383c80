"""The stored size of one raw call, beside VizTracer's."""

import gzip
import tempfile
from pathlib import Path

import targets
import workers
from common import ask, print_table, scratch_home
from fold import sequence_of, viztracer_save
from workloads import WORKLOADS


def run(options):
    python, rows = options.pythons[-1], []
    for name in options.workloads:
        command = workers.command(python, name, agent=[])
        with scratch_home(), workers.started(python, {"frametap": command}) as running:
            workers.begin(running["frametap"], 3)
            [recorded] = ask("record", "bench", "--for", "2s")
            workers.finish(running["frametap"])
        assert not recorded["gaps"], recorded

        work = WORKLOADS[name]()
        calls = len(sequence_of(work)) / 2
        with tempfile.TemporaryDirectory() as folder:
            viztracer_save(work, f"{folder}/trace.json")
            trace = Path(folder, "trace.json").read_bytes()
        ours = f"{2 * recorded['bytes'] / recorded['events']:.2f}"
        peer = [f"{len(data) / calls:.1f}" for data in (trace, gzip.compress(trace))]
        rows.append([name, f"{recorded['events'] // 2:,}", ours, *peer])
    header = ["bytes per call", "calls in 2 s, none lost", "**Frametap**", "VizTracer", "gzipped"]
    print_table(f"Store a raw call, Python {python}", header, rows)
    ours, zipped = ([float(row[column]) for row in rows] for column in (2, 4))
    sizes = f"VizTracer, gzipped: {targets.span(zipped)} bytes", f"{targets.span(ours)} bytes"
    ratios = [peer / own for peer, own in zip(zipped, ours)]
    targets.add("Store a raw call", "2 bytes", *sizes, targets.span(ratios) + "×", max(ours) <= 2)
