"""What the applications beside this file answer with: `@request`, as JSON."""

import asyncio
import json
import time

import frametap


def now():
    values = frametap.current_request().values
    return json.dumps({path.removeprefix("@request."): value for path, value in values.items()})


def soon(*_):
    """Lets other requests run, and the caller of a thread's job begin to wait."""
    time.sleep(0.02)
    return now()


async def later():
    await asyncio.sleep(0.02)
    return now()


async def gathered():
    return (await asyncio.gather(later(), later()))[1]


def stream():
    yield " "
    yield soon()
