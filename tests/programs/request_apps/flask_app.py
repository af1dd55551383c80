import sys
import threading

import flask
import seen

import frametap

app = flask.Flask(__name__)


@app.get("/sync/<id>")
@app.get("/reset/<token>/now")
def plain(**_):
    return seen.soon()


@app.get("/tagged/<id>")
def tagged(id):
    with frametap.tag(id=id):
        return seen.soon()


@app.get("/gather/<id>")
async def gather(id):
    return await seen.gathered()


@app.get("/stream/<id>")
def stream(id):
    return seen.stream()


@app.get("/thread/<id>")
def in_thread(id):
    found = []
    job = flask.copy_current_request_context(lambda: found.append(seen.soon()))
    thread = threading.Thread(target=job)
    thread.start()
    thread.join()
    return found[0]


if __name__ == "__main__":
    import socket

    server, listener = sys.argv[1], socket.socket(fileno=int(sys.argv[2]))
    if server == "werkzeug":
        from werkzeug.serving import make_server

        make_server("127.0.0.1", 0, app, threaded=True, fd=listener.fileno()).serve_forever()
    elif server == "pywsgi":
        import gevent.pywsgi
        import gevent.socket

        gevent.pywsgi.WSGIServer(
            gevent.socket.socket(fileno=listener.detach()), app
        ).serve_forever()
