"""A proxy that plays a later release: it adds a field to every object in the daemon's answers.

It takes the daemon's address, and prints its own. Generated clients do not retry, so it also sends
a request again after `busy` or `unknown`, which a loaded machine can cause.
"""

import json
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ATTEMPTS_MAX = 300


def with_new_field(fields):
    return fields | {"added_later": {"numbers": [1, 2]}}


class Proxy(BaseHTTPRequestHandler):
    def ask_daemon(self, body):
        with closing(HTTPConnection(sys.argv[1])) as daemon:
            daemon.request(self.command, self.path, body, dict(self.headers))
            answer = daemon.getresponse()
            return answer, answer.read()

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for _ in range(ATTEMPTS_MAX):
            answer, content = self.ask_daemon(body)
            if answer.status not in (503, 504):
                break
            time.sleep(0.1)
        content = json.dumps(json.loads(content, object_hook=with_new_field)).encode()
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.headers["Content-Type"])
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = forward


server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
print(f"127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
