"""How often `explain` is right, on generated incidents that go through the agent."""

import collections
import json
import subprocess

from common import ROOT, ask, print_table, program, scratch_home, under_agent, wait_for_uplinks

FLAGS = "--service bench --calls off --errors off --watch incidents.case* --watch-rate 1000000"
FLAGS += " --probe-budget 100% --buffer 512MB --backlog 1GB"
# Not those of the tests, with which it was developed.
FIRST_SEED = 10_000
INCIDENTS = 400


def run(options):
    with scratch_home():
        command = [*under_agent(None, *FLAGS.split()), program("python")]
        command += [ROOT / "tests/programs/incidents.py", str(FIRST_SEED), str(INCIDENTS)]
        incidents = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
        wait_for_uplinks()
        tallies = collections.defaultdict(list)
        for incident in incidents:
            findings = ask("explain", "bench", incident["function"], "--failed")
            right = (findings[0]["path"] if findings else None) == incident["path"]
            if incident["path"] is None:
                tallies["**no cause: none is claimed**"].append(right)
                continue
            tallies["**the planted cause is first**"].append(right)
            tallies[f"where {incident['rarity']:.1%} of calls fail"].append(right)
    rows = [[name, len(t), f"{sum(t) / len(t):.1%}"] for name, t in sorted(tallies.items())]
    print_table("`explain` on generated incidents", ["", "incidents", "right"], rows)
