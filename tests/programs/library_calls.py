"""Standard-library work. With `count`, prints the calls that sys.setprofile sees."""

import collections
import json
import sys

seen = collections.Counter()
RESUMABLE = 0x20 | 0x80  # CO_GENERATOR and CO_COROUTINE. Importing inspect would import ast.


def profile(frame, event, argument):
    code = frame.f_code
    module = frame.f_globals["__name__"]
    if (
        event == "call"
        and module in ("ast", "_ast_unparse", "copy")
        and not code.co_flags & RESUMABLE
    ):
        seen[code.co_name] += 1


if sys.argv[1:] == ["count"]:
    sys.setprofile(profile)
import ast  # noqa: E402
import copy  # noqa: E402

with open(json.decoder.__file__) as file:
    tree = ast.parse(file.read())
for _ in range(50):
    ast.unparse(copy.deepcopy(tree))
sys.setprofile(None)
print(json.dumps(seen))
