"""A webhook receiver on loopback."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Message:
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        plan = self.server.plans[self.path]
        status = plan.pop(0) if plan else 204
        self.server.messages[self.path].append(Message(dict(self.headers), body))
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}{self.path}/moved")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Keeps the `messages` of each path, and answers with the statuses in its `plans` and then 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.plans = defaultdict(list), defaultdict(list)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
