import atexit
import sys
import threading


class Log:
    def __init__(self):
        self.file = open("log.txt", "w")

    def __del__(self):
        self.file.write("closed at shutdown\n")
        self.file.close()


def upload():
    threading.main_thread().join()
    print("the last thread ends")


log = Log()
atexit.register(print, "registered first")
atexit.register(log.file.write, "written at exit\n")
threading.Thread(target=upload).start()
try:
    for step in range(5):
        log.file.write(f"step {step}\n")
    sys.exit(3)
finally:
    print("finally, with no newline", end=" ")
