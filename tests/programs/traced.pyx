# cython: linetrace=True, language_level=3


def add(a, b):
    x = a + b
    return x


cdef int twice(int a) noexcept nogil:
    cdef int x = a * 2
    return x


def without_gil(int a):
    with nogil:
        a += 1
        a = twice(a)
    return a


def catch(callee):
    try:
        callee()
    except ValueError:
        x = 1
    return x


def call(callee):
    callee()
    return 1


def count():
    yield 1
    yield 2
