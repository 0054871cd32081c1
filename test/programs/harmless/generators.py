import contextlib


class Batch:
    def __init__(self, index):
        self.index = index

    def __del__(self):
        print("freed", self.index)


def batches():
    try:
        for index in range(10):
            batch = Batch(index)
            if index == 1:
                print("second batch")  # break
            try:
                yield batch.index
            except ValueError:
                print("skipping")
    finally:
        print("closed")


def epochs():
    yield from batches()


@contextlib.contextmanager
def borrowed():
    batch = Batch("borrowed")
    yield batch.index


source = epochs()
print(next(source), next(source), source.throw(ValueError()))
del source
print("dropped")
with borrowed() as name:
    print(name)
print("done")
