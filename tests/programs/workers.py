"""workers.py METHOD: the parent and three children, made that way, each call `work` 1,000 times."""

import multiprocessing
import os
import subprocess
import sys
import threading


def work():
    pass


def job():
    for _ in range(1000):
        work()


def spin(stop):
    while not stop.is_set():
        pass


def fork():
    if (pid := os.fork()) == 0:
        job()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0


def main(method):
    job()
    stop = threading.Event()
    if method == "fork-while-busy":
        for _ in range(3):
            threading.Thread(target=spin, args=[stop]).start()
    for _ in range(3):
        if method in ("os.fork", "fork-while-busy"):
            fork()
        elif method == "subprocess":
            subprocess.run([sys.executable, __file__], check=True)
        else:
            child = multiprocessing.get_context(method).Process(target=job)
            child.start()
            child.join()
            assert child.exitcode == 0
    stop.set()


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else job()
