"""Programs of other kinds than workloads.py has. Each returns a function that does one round."""

import asyncio
import functools
import importlib.util
import random
import runpy
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# One round of each, in the benchmark's own names.
PYPERFORMANCE = {
    "richards": "Richards().run(1)",
    "deltablue": "delta_blue(1000)",
    "raytrace": "bench_raytrace(1, 40, 40, None)",
    "nqueens": "bench_n_queens(8)",
    "generators": "sum(tree(range(20_000)))",
    "coroutines": "bench_coroutines(1)",
}


def pyperformance(name):
    folder = Path(importlib.util.find_spec("pyperformance").origin).parent
    names = runpy.run_path(folder / f"data-files/benchmarks/bm_{name}/run_benchmark.py")
    return functools.partial(eval, compile(PYPERFORMANCE[name], name, "eval"), names)


def django_orm():
    """A view that filters, joins and renders, through Django's whole handler."""
    import django
    from django.conf import settings

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(DATABASES={"default": database}, ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
    django.setup()
    from django import db, http, template, test, urls

    class Author(db.models.Model):
        name = db.models.CharField(max_length=40)

        class Meta:
            app_label = "bench"

    class Book(db.models.Model):
        author = db.models.ForeignKey(Author, db.models.CASCADE)
        pages = db.models.IntegerField()

        class Meta:
            app_label = "bench"

    with db.connection.schema_editor() as editor:
        editor.create_model(Author)
        editor.create_model(Book)
    authors = [Author.objects.create(name=f"Author {n}") for n in range(20)]
    Book.objects.bulk_create(Book(author=authors[n % 20], pages=n) for n in range(400))
    page = template.Engine().from_string(
        "{% for book in books %}<li>{{ book.author.name|upper }}: {{ book.pages }}{% endfor %}"
    )

    def books(request, least):
        found = Book.objects.filter(pages__gte=least).select_related("author")[:20]
        return http.HttpResponse(page.render(template.Context({"books": found})))

    globals()["urlpatterns"] = [urls.path("books/<int:least>", books)]
    client = test.Client()

    def run():
        for least in range(20):
            assert client.get(f"/books/{least}").status_code == 200

    return run


def fastapi_uvicorn():
    """Ten connections at a time, from the server's own event loop."""
    import fastapi
    import pydantic
    import uvicorn

    class Item(pydantic.BaseModel):
        sku: str
        qty: int

    app = fastapi.FastAPI()

    @app.post("/orders/{number}")
    async def order(number: int, items: list[Item]):
        return {"number": number, "units": sum(item.qty for item in items)}

    body = b'[{"sku": "a", "qty": 2}, {"sku": "b", "qty": 1}]'
    request = b"POST /orders/7 HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"
    request += b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off"))
    loop = asyncio.new_event_loop()
    server.config.load()
    server.lifespan = server.config.lifespan_class(server.config)
    loop.run_until_complete(server.startup([listener]))

    async def client():
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        for _ in range(10):
            writer.write(request)
            await reader.readuntil(b'"units":3}')
        writer.close()

    async def clients():
        await asyncio.gather(*(client() for _ in range(10)))

    return lambda: loop.run_until_complete(clients())


def celery_worker():
    """A worker in a thread, behind the broker that Celery keeps in memory."""
    import celery

    app, done = celery.Celery(broker="memory://"), threading.Semaphore(0)
    app.conf.update(broker_transport_options={"polling_interval": 0.001})

    @app.task(name="total")
    def total(prices):
        done.release()
        return sum(prices)

    worker = app.WorkController(pool="solo", without_heartbeat=True)
    threading.Thread(target=worker.start, daemon=True).start()

    def run():
        for n in range(60):
            total.delay([n, 2, 3])
        for _ in range(60):
            done.acquire()

    return run


def many_threads():
    """64 threads, all busy, that hand the GIL on at each task."""
    import copy
    import time

    nested = [{"id": n, "tags": ["a", "b"]} for n in range(15)]
    pool, together = ThreadPoolExecutor(64), threading.Barrier(64)

    def task(_):
        together.wait()
        for _ in range(5):
            copy.deepcopy(nested)
            time.sleep(0)

    return lambda: list(pool.map(task, range(64)))


def many_functions():
    """50,000 functions in a random call tree, each called once a round."""
    rng, count = random.Random(1), 50_000
    callees = [[] for _ in range(count)]
    for n in range(1, count):
        callees[rng.randrange(n // 2, n) // 2].append(n)
    lines = (
        f"def f{n}(x):\n return len(str(x)){''.join(f' + f{m}(x)' for m in below)}"
        for n, below in enumerate(callees)
    )
    exec("\n".join(lines), names := {"__name__": "generated"})
    return functools.partial(names["f0"], 1)


UNTUNED = {
    **{name: functools.partial(pyperformance, name) for name in PYPERFORMANCE},
    "django": django_orm,
    "fastapi": fastapi_uvicorn,
    "celery": celery_worker,
    "64-threads": many_threads,
    "50000-functions": many_functions,
}
