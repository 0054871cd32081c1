import asyncio
import contextvars

request = contextvars.ContextVar("request")


class Batch:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("freed", self.name)


async def stream(count):
    try:
        for index in range(count):
            await asyncio.sleep(0)
            yield index
    finally:
        print("stream closed in", request.get())


async def handle(name):
    request.set(name)
    batch = Batch(name)
    total = sum([index async for index in stream(3)])
    if name == "a":
        total += 1  # break
    return total


async def main():
    print(await asyncio.gather(handle("a"), handle("b")))
    waiting = asyncio.create_task(asyncio.Event().wait())
    await asyncio.sleep(0)
    waiting.cancel()
    print(await asyncio.gather(waiting, return_exceptions=True))


asyncio.run(main())
