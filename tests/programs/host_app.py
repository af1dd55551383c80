"""One small application for every kind of server. Each request calls `work`, and gives the pid."""

import os
import threading
import time


def work():
    time.sleep(0.005)  # So that a second worker gets some of the requests.
    return str(os.getpid()).encode()


def wsgi(environ, respond):
    respond("200 OK", [])
    return [work()]


async def asgi(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": work()})


def django():
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.urls import path

    global urlpatterns
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="none")
    urlpatterns = [path("", lambda request: HttpResponse(work()))]
    return get_wsgi_application()


def idle():
    threading.Event().wait()


if "WITH_A_THREAD" in os.environ:
    threading.Thread(target=idle, daemon=True).start()
