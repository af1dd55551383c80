"""recursion.py DEPTH STACK_KB: recurses that deep, in a thread if STACK_KB is not 0."""

import sys
import threading


def descend(left):
    return 0 if left == 0 else 1 + descend(left - 1)


def afterwards():
    pass


def work():
    print(descend(int(sys.argv[1])))
    for _ in range(10):
        afterwards()


sys.setrecursionlimit(1_000_000)
if sys.argv[2] == "0":
    work()
else:
    threading.stack_size(int(sys.argv[2]) * 1024)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
