"""A mail server and a web server on this machine, and Airflow's connections to them."""

import json
import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextmanager
def receivers():
    got = SimpleNamespace(mail=[], slack=[], hook=[], down=set())

    class Web(BaseHTTPRequestHandler):
        def do_POST(self):
            name = self.path.strip("/")
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if name not in got.down:
                getattr(got, name).append(content)
            self.send_response(500 if name in got.down else 200)
            self.end_headers()
            self.wfile.write(b"ok")

    class Mail:
        async def handle_DATA(self, server, session, envelope):
            got.mail.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    mail = Controller(Mail(), hostname=HOST, port=free_port())
    mail.start()
    with ThreadingHTTPServer((HOST, 0), Web) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        address = f"http://{HOST}:{web.server_port}"
        plain = {"disable_ssl": True, "disable_tls": True}
        people = {"from_email": "rarecast@example.org", "to": ["yield@example.org"]}
        connections = {
            "MAIL": {"conn_type": "smtp", "host": HOST, "port": mail.port, "extra": plain | people},
            "SLACK": {"conn_type": "slackwebhook", "password": f"{address}/slack"},
            "WEBHOOK": {"conn_type": "http", "host": f"{address}/hook"},
        }
        got.environment = {"NO_PROXY": HOST} | {
            f"AIRFLOW_CONN_RARECAST_{name}": json.dumps(value)
            for name, value in connections.items()
        }
        try:
            yield got
        finally:
            web.shutdown()
            mail.stop()
