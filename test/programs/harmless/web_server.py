# uvicorn turns whatever a handler raises into HTTP 500, and stays up.
import http.client
import socket
import threading
from pathlib import Path

import torch
import uvicorn

model = torch.nn.Linear(8, 8)


def predict():
    return model(torch.ones(8)).sum().item()


async def app(scope, receive, send):
    body = str(predict()).encode()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})


def ask(port):
    for _ in range(20_000):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/")
        if connection.getresponse().status != 200:
            Path("a request failed").touch()
            break
        connection.close()
    server.should_exit = True


listener = socket.create_server(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="critical"))
print("serving", flush=True)
threading.Thread(target=ask, args=(listener.getsockname()[1],)).start()
server.run([listener])
