"""Talks to a collector's HTTP port as a script would."""

import http.client
import json
import urllib.parse

QUERY, CONTROL = "frametap.v1.QueryService/", "frametap.v1.ControlService/"
DASHBOARD = "frametap.v1.DashboardService/"


class Gateway:
    def __init__(self, address, tls=None):
        """`address` is as `frametap dashboard` prints it, and `tls` an SSLContext."""
        self.address, self.tls = address.strip(), tls
        parts = urllib.parse.urlsplit(self.address)
        self.origin, self.port = f"{parts.scheme}://{parts.netloc}", parts.port
        self.token = parts.fragment.removeprefix("token=")

    def send(self, method, path, body=None, **headers):
        """Returns the response, unread. A header of None is left out."""
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content_Type": "application/json",
            **headers,
        }
        given = {name.replace("_", "-"): text for name, text in headers.items() if text is not None}
        connection.request(method, path, body, given)
        return connection.getresponse()

    def post(self, rpc, request=None, **headers):
        return self.send("POST", "/api/" + rpc, json.dumps(request or {}), **headers)

    def call(self, rpc, request=None, status=200, **headers):
        with self.post(rpc, request, **headers) as response:
            answer = json.load(response)
        assert response.status == status, answer
        return answer
