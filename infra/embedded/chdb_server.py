"""Runs SQL in chDB for the supervisor, which speaks ClickHouse's HTTP protocol to clients.

A request is one line of JSON on a Unix socket: statements that share a session, and the format of
the last one's result. The reply is "ok" or "error" on a line, then the result or the message.
"""

import json
import signal
import socketserver
import sys

import chdb

DATA, SOCKET = sys.argv[1:]


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        request = json.loads(self.rfile.readline())
        try:
            with chdb.connect(DATA) as session:
                for statement in request["statements"]:
                    result = session.query(statement, request["format"])
                status, body = b"ok\n", result.bytes()
        except Exception as error:
            status, body = b"error\n", str(error).encode(errors="replace")
        self.wfile.write(status)
        self.wfile.write(body)


class Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 128


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # The engine shuts down with its last connection, so one stays open.
    with chdb.connect(DATA), Server(SOCKET, Handler) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
