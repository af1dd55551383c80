import asyncio
import json

import seen
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

import frametap

app, inner, router = FastAPI(), FastAPI(), APIRouter()


@app.middleware("http")
async def tag_some(request, call_next):
    _, kind, id = request.url.path.split("/", 2)
    with frametap.tag(**({"id": id} if kind == "tagged" else {})):
        return await call_next(request)


@app.get("/sync/{id}")
@app.get("/tagged/{id}")
@app.get("/reset/{token}/now")
@inner.get("/{id}")
@router.get("/{id}")
def plain():
    return Response(seen.soon())


@app.get("/gather/{id}")
async def gather():
    return Response(await seen.gathered())


@app.get("/thread/{id}")
async def in_thread():
    return Response(await asyncio.to_thread(seen.soon))


@app.get("/stream/{id}")
def stream():
    return StreamingResponse(seen.stream())


@app.post("/upload/{id}")
async def upload(request: Request):
    with frametap.tag(upload=True):
        await asyncio.sleep(0.05)  # The server pauses reading, and resumes in this context.
        return Response(json.dumps(len(await request.body())))


app.include_router(router, prefix="/included")
app.mount("/mounted", inner)
