# Appended to a test's own source: runs each line read, and answers with one line.
import contextlib
import io
import sys

for _line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as _output:
        exec(_line)
    print(_output.getvalue().rstrip("\n"), flush=True)
