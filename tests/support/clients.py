"""What the review page asks of its server."""

import json
import urllib.error
import urllib.request


class Client:
    def __init__(self, address):
        self.address = address

    def fetch(self, url, body=None, **headers):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(url, data, headers)) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()

    def call(self, path, body=None):
        status, content = self.fetch(f"{self.address}api/{path}", body)
        return json.loads(content) if status == 200 else (status, json.loads(content)["error"])

    def row(self, title):
        (name,) = (row["id"] for row in self.call("rows")["rows"] if row["title"] == title)
        return self.call(f"rows/{name}")

    def save(self, title, **edit):
        row = self.row(title)
        return self.call(
            f"rows/{row['id']}", {"state": "checked", "revision": row["revision"]} | edit
        )
