"""Looks at the interpreter's hooks from outside Frametap."""

import ctypes
import dis
import sys

api = ctypes.pythonapi
api.PyInterpreterState_Main.restype = ctypes.c_void_p
api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
MAIN = ctypes.c_void_p(api.PyInterpreterState_Main())
DEFAULT = ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p).value


def evaluator():
    return api._PyInterpreterState_GetEvalFrameFunc(MAIN)


def set_evaluator(address):
    api._PyInterpreterState_SetEvalFrameFunc(MAIN, ctypes.c_void_p(address))


def hooked(function):
    """Whether a call of `function` would reach any hook."""
    if evaluator() != DEFAULT or sys.version_info < (3, 12):
        return evaluator() != DEFAULT
    steps = dis.get_instructions(function, adaptive=True)
    return bool(sys.monitoring._all_events()) or any("INSTRUMENTED" in op.opname for op in steps)
