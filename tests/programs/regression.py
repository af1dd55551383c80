"""regression.py MODULE OUTPUT: runs one module of CPython's own tests, and writes each result.

CPYTHON_TESTS may name a folder with the tests, for a Python that comes without them.
"""

import json
import os
import signal
import sys
import unittest

import test

if "CPYTHON_TESTS" in os.environ:
    test.__path__.insert(0, os.environ["CPYTHON_TESTS"])


class Results(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.names = []

    def startTest(self, case):
        super().startTest(case)
        self.names.append(case.id())


def main(module, output):
    # A shell's background jobs ignore it, and some tests wait for it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    results = Results()
    unittest.defaultTestLoader.loadTestsFromName("test." + module).run(results)
    outcomes = dict.fromkeys(results.names, "passed")
    outcomes.update((case.id(), "skipped") for case, _ in results.skipped)
    for case, traceback in results.failures + results.errors:
        outcomes[getattr(case, "test_case", case).id()] = "failed"
        print(case.id(), traceback, file=sys.stderr)
    with open(output, "w") as file:
        json.dump(outcomes, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
