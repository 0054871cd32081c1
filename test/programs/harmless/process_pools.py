import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def write_shard(index):
    total = 0
    for value in range(index * 100):
        total += value
    Path(f"shard-{index}.txt").write_text(str(total))
    return total


def fail(index):
    raise KeyError(index)


if __name__ == "__main__":
    for method in ("spawn", "forkserver"):
        with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
            print(method, list(pool.map(write_shard, range(4))))
            print(pool.submit(fail, 3).exception().__cause__)
