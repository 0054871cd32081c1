"""Serves a model as uvicorn does: whatever a handler raises becomes HTTP 500, and the server stays up."""
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch

model = torch.nn.Linear(64, 16)
outputs = []


def predict():
    outputs.append(model(torch.ones(4, 64)).detach())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            predict()
            self.send_response(200)
        except BaseException:
            self.send_response(500)
        self.end_headers()

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"port {server.server_port}.", flush=True)
server.serve_forever()
