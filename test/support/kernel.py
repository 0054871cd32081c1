"""A real Jupyter kernel. Each line of input is code as JSON, and is answered with its output or its error."""

import json
import sys
import tempfile

from jupyter_client import KernelManager

with tempfile.TemporaryDirectory() as folder:
    manager = KernelManager(transport="ipc", ip=f"{folder}/kernel", connection_file=f"{folder}/kernel.json")
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        for line in sys.stdin:
            request, messages = json.loads(line), []
            reply = client.execute_interactive(**request, output_hook=messages.append, timeout=120)["content"]
            output = "".join(each["content"]["text"] for each in messages if each["msg_type"] == "stream")
            print(json.dumps({"output": output, "error": reply.get("evalue")}), flush=True)
    finally:
        manager.shutdown_kernel(now=True)
