import seen
from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import include, path

import frametap


def plain(request, **_):
    return HttpResponse(seen.soon())


def tagged(request, id):
    with frametap.tag(id=id):
        return HttpResponse(seen.soon())


async def gather(request, id):
    return HttpResponse(await seen.gathered())


async def in_thread(request, id):
    return HttpResponse(await sync_to_async(seen.soon)())


def stream(request, id):
    return StreamingHttpResponse(seen.stream())


def sync_middleware(get_response):
    def middleware(request):
        return get_response(request)

    return middleware


urlpatterns = [
    path("sync/", include([path("<id>", plain)])),
    path("reset/<token>/now", plain),
    path("tagged/<id>", tagged),
    path("gather/<id>", gather),
    path("thread/<id>", in_thread),
    path("stream/<id>", stream),
]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"])
wsgi, asgi = get_wsgi_application(), get_asgi_application()
settings.MIDDLEWARE = [f"{__name__}.sync_middleware"]
asgi_with_sync_middleware = get_asgi_application()
