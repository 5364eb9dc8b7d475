"""HTTP services on 127.0.0.1 that tests script: mocks, and a proxy that injects faults."""

import http.client
import json
import ssl
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    port: int  # the client's, which tells connections apart

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def range(self):
        """The bytes that it asks for; empty unless it reads an object."""
        first, last = self.headers.get("Range", "bytes=0--1")[6:].split("-", 1)
        return range(int(first), int(last) + 1)

    @property
    def is_listing(self):
        return "list-type" in self.query or self.query.get("comp") == "list"


@dataclass
class Answer:
    status: int = 200
    body: bytes | str | dict = b""  # a dict is sent as JSON
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # send only this much of the body, then hang up ...
    stalls: bool = False  # ... or fall silent


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(request)
        self.send(self.server.answer(request))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def send(self, answer):
        body = json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response_only(answer.status)
        for name, value in {"content-length": len(body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: answer.cut_at])
        if answer.stalls:
            self.server.stopping.wait()
        self.close_connection = answer.cut_at is not None

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, ssl.SSLError):
            pass  # a client may cancel, or refuse our certificate


class Service(ThreadingHTTPServer):
    """Keeps each request in "requests", and replies with what answer(request) returns."""

    request_queue_size = 256

    def __init__(self, answer, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests = []
        self.stopping = threading.Event()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate)
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class Proxy(Service):
    """Passes requests on to a port, except those for which rule(request) has an answer."""

    def __init__(self, port, certificate=None):
        super().__init__(lambda request: self.rule(request) or self.forward(request), certificate)
        self.upstream_port = port
        self.rule = lambda request: None
        self.connections = threading.local()

    def forward(self, request):
        if not hasattr(self.connections, "upstream"):
            self.connections.upstream = http.client.HTTPConnection("127.0.0.1", self.upstream_port)
        upstream = self.connections.upstream
        for is_last_try in (False, True):
            try:
                upstream.request(
                    request.method, request.target, request.body or None, dict(request.headers)
                )
                response = upstream.getresponse()
                break
            except ConnectionError:  # the emulator closed an idle connection
                upstream.close()
                if is_last_try:
                    raise
        headers = {name.lower(): value for name, value in response.getheaders()}
        for name in ["transfer-encoding", "connection"]:
            headers.pop(name, None)
        if request.method != "HEAD":
            headers.pop("content-length", None)
        return Answer(response.status, response.read(), headers)

    def reads(self):
        return [request for request in self.requests if request.range]

    def listings(self):
        return [request for request in self.requests if request.is_listing]
