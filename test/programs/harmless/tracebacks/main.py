import inspect
import traceback


def load(name):
    try:
        return {"train": 1}[name] + 1
    except KeyError as error:
        raise LookupError(f"no split {name}") from error


def report():
    traceback.print_stack()
    print([frame.function for frame in inspect.stack()])


report()
for module in ("fails_on_import", "not_installed"):
    try:
        __import__(module)
    except (ImportError, ZeroDivisionError):
        traceback.print_exc()
try:
    exec(compile("if True print()", "config.py", "exec"))
except SyntaxError:
    traceback.print_exc()
load("test")
