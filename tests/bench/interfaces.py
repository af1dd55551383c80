"""Each query through the command line, plain gRPC, the Python client and HTTP."""

import http.client
import json
import os
import subprocess
import time
import urllib.parse
import warnings

import grpc
from common import program
from google.protobuf import json_format, message_factory

from frametap.client import Client, PartialAnswerWarning
from frametap.v1 import query_pb2, query_pb2_grpc

NAMES = ["CLI", "gRPC", "Python", "HTTP"]
TARGET = "pricing.checkout"


def queries(client, day):
    """By name: the command, the client's call, and the RPC with its request."""
    since, until = day
    first, second = (row["id"] for row in client.snapshots("bench", TARGET, limit=2))
    shop = {"service": "shop", "sinceUnixNs": since * 10**9, "untilUnixNs": until * 10**9}
    bench = {"selection": {"service": "bench"}}
    checkouts = {**bench, "target": TARGET}
    times = (time.strftime("%FT%TZ", time.gmtime(moment)) for moment in day)
    flags, scope = "shop --since {} --until {}".format(*times), {"since": since, "until": until}
    where = "order.tenant == 'nobody'"
    return {
        "`ps`": (
            f"ps {flags} --limit 1000",
            lambda: client.ps("shop", **scope),
            ("ListProcesses", {"selection": shop}),
        ),
        "`top`, 24 h": (
            f"top {flags} --limit 20",
            lambda: client.top("shop", limit=20, **scope),
            ("Top", {"selection": shop, "limit": 20}),
        ),
        "`flame`, 24 h": (
            f"flame {flags} --limit 2000",
            lambda: client.flame("shop", limit=2000, **scope),
            ("Flame", {"selection": shop, "maxNodes": 2000}),
        ),
        "`function`, 24 h": (
            f"function {flags} {TARGET}",
            lambda: client.function("shop", TARGET, **scope),
            ("GetFunction", {"selection": shop, "name": TARGET}),
        ),
        "`errors`": ("errors bench", lambda: client.errors("bench"), ("ListErrors", bench)),
        "`snapshots`, 100": (
            f"snapshots bench {TARGET} --limit 100",
            lambda: list(client.snapshots("bench", TARGET, limit=100)),
            ("ListSnapshots", {**checkouts, "limit": 100}),
        ),
        "`--where`, no match": (
            ["snapshots", "bench", TARGET, "--where", where],
            lambda: list(client.snapshots("bench", TARGET, where=where)),
            ("ListSnapshots", {**checkouts, "where": where}),
        ),
        "`--group-by`": (
            f"snapshots bench {TARGET} --group-by order.tenant",
            lambda: client.groups("bench", TARGET, by="order.tenant"),
            ("GroupSnapshots", {"snapshots": checkouts, "path": "order.tenant"}),
        ),
        "`show`": (f"show {first}", lambda: client.show(first), ("GetSnapshot", {"id": first})),
        "`diff`": (
            f"diff {first} {second}",
            lambda: client.diff(first, second),
            ("DiffSnapshots", {"leftId": first, "rightId": second}),
        ),
        "`explain`": (
            f"explain bench {TARGET} --failed",
            lambda: client.explain("bench", TARGET, failed=True),
            ("Explain", {**checkouts, "failed": True}),
        ),
    }


def best_ms(call):
    times = []
    while len(times) < 2 or (len(times) < 7 and sum(times) < 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def measure(day):
    """By query, the least wall time through each of NAMES."""
    warnings.simplefilter("ignore", PartialAnswerWarning)
    socket = f"unix:{os.environ['FRAMETAP_HOME']}/collector.sock"
    with Client() as client, grpc.insecure_channel(socket) as channel:
        stub = query_pb2_grpc.QueryServiceStub(channel)
        methods = query_pb2.DESCRIPTOR.services_by_name["QueryService"].methods_by_name
        address = urllib.parse.urlsplit(client.dashboard()).netloc
        headers = {"Authorization": f"Bearer {client.start_session()}"}
        headers["Content-Type"] = "application/json"

        def through_each(command, in_python, rpc):
            name, fields = rpc
            kind = message_factory.GetMessageClass(methods[name].input_type)
            request = json_format.ParseDict(fields, kind())
            words = command.split() if isinstance(command, str) else command

            def by_cli():
                subprocess.run([program("frametap"), *words], capture_output=True, check=True)

            def by_grpc():
                answer = getattr(stub, name)(request)
                return list(answer) if methods[name].server_streaming else answer

            def by_http():
                connection = http.client.HTTPConnection(address)
                path = f"/api/frametap.v1.QueryService/{name}"
                connection.request("POST", path, json.dumps(fields), headers)
                answer = connection.getresponse()
                assert answer.read() and answer.status == 200
                connection.close()

            return [best_ms(call) for call in (by_cli, by_grpc, in_python, by_http)]

        return {name: through_each(*ways) for name, ways in queries(client, day).items()}
