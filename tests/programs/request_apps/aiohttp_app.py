import asyncio
import socket
import sys

import seen
from aiohttp import web

import frametap


async def plain(request):
    return web.Response(text=await seen.later())


async def tagged(request):
    with frametap.tag(id=request.match_info["id"]):
        return await plain(request)


async def gather(request):
    return web.Response(text=await seen.gathered())


async def in_thread(request):
    return web.Response(text=await asyncio.to_thread(seen.soon))


app, inner = web.Application(), web.Application()
app.router.add_get("/sync/{id}", plain)
app.router.add_get("/reset/{token}/now", plain)
app.router.add_get("/tagged/{id}", tagged)
app.router.add_get("/gather/{id}", gather)
app.router.add_get("/thread/{id}", in_thread)
inner.router.add_get("/{id}", plain)
app.add_subapp("/mounted", inner)
web.run_app(app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
