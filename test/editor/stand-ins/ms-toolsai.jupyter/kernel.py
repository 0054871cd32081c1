"""Runs each line of its input, a JSON string, and answers with a line of what that printed and raised."""

import contextlib
import io
import json
import sys


def serve():
    for request in sys.stdin:
        printed, error = io.StringIO(), None
        try:
            with contextlib.redirect_stdout(printed):
                exec(json.loads(request), globals())
        except Exception as raised:
            error = repr(raised)
        print(json.dumps({"printed": printed.getvalue(), "error": error}), flush=True)


serve()
