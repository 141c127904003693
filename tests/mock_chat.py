"""A server on loopback that speaks the chat completions protocol, with scripted replies."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}


def labelled(name):
    return completion(json.dumps({"label": name}))


def first_word(item, body):
    return labelled(item.split()[0])


class MockChat(ThreadingHTTPServer):
    """`reply(item, body)` gives a status, a body and perhaps headers, or None to hang up."""

    request_queue_size = 64

    def __init__(self, reply=first_word):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply, self.items, self.bodies, self.headers = reply, [], [], []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        item = json.loads(body["messages"][-1]["content"])["item"]
        self.server.items.append(item)
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        is_known = self.path == "/v1/chat/completions"
        if (reply := self.server.reply(item, body) if is_known else (404, "")) is None:
            return
        status, content, headers = (*reply, {})[:3]
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**usual, "Retry-After-Ms": 1, **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
