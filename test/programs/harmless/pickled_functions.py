# Ray, Dask and datasets key their caches by such hashes, and send the bytes to machines that have no Memstep.
import hashlib
import os
import subprocess
import sys

import cloudpickle
import dill


def make_scaler(factor):
    def scale(values):
        scaled = []
        for value in values:
            scaled.append(value * factor)
        return scaled

    return scale


class Tokenizer:
    def __call__(self, text):
        return [len(word) for word in text.split()]


for pickler in (cloudpickle, dill):
    for function in (make_scaler(3), lambda value: value + 1, Tokenizer.__call__):
        print(pickler.__name__, hashlib.sha1(pickler.dumps(function)).hexdigest())
with open("task.pickle", "wb") as file:
    cloudpickle.dump(make_scaler(2), file)
elsewhere = "import pickle; print(pickle.load(open('task.pickle', 'rb'))([1, 2]))"
print(subprocess.run([sys.executable, "-I", "-c", elsewhere], capture_output=True, env=os.environ).stdout)
