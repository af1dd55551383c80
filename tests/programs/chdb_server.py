"""The current ClickHouse engine behind as much of the HTTP interface as a collector uses.

chdb_server.py FOLDER prints its port.
"""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from chdb import session

folder = Path(sys.argv[1])
engine = session.Session(str(folder / "data"))
turn = threading.Lock()


def run(settings, body):
    insert = settings.pop("query", None)
    engine.query(f"USE `{settings.pop('database', 'default')}`")
    del settings["wait_end_of_query"], settings["buffer_size"]
    if settings:
        engine.query("SET " + ", ".join(f"{name} = '{text}'" for name, text in settings.items()))
    if insert:
        (folder / "rows").write_bytes(body)
        engine.query(insert.replace(" FORMAT", f" FROM INFILE '{folder}/rows' FORMAT"))
        return b""
    return engine.query(body.decode().removesuffix(" FORMAT RowBinary"), "RowBinary").bytes()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        settings = {"wait_end_of_query": 0, "buffer_size": 0}
        settings.update(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            with turn:
                status, answer = 200, run(settings, body)
        except RuntimeError as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(answer))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *message):
        pass


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    print(server.server_port, flush=True)
    server.serve_forever()
