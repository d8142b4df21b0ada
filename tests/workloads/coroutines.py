"""An asyncio service without sockets: queues, locks, async generators and cancellation."""

import asyncio


async def price(item):
    if item < 2:
        return item
    return await price(item // 2) + await price(item // 3) + 1


async def orders(count):
    for number in range(count):
        yield number * 31 % 50
        if number % 4 == 0:
            await asyncio.sleep(0)


async def clerk(queue, lock, ledger):
    while True:
        item = await queue.get()
        async with lock:
            ledger.append(await price(item))
        queue.task_done()


async def shop(count):
    queue, lock, ledger = asyncio.Queue(maxsize=3), asyncio.Lock(), []
    clerks = [asyncio.create_task(clerk(queue, lock, ledger)) for _ in range(4)]
    async for item in orders(count):
        await queue.put(item)
    await queue.join()
    for task in clerks:
        task.cancel()
    await asyncio.wait(clerks)
    return sum(ledger)


def run(scale):
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(shop(200 * scale))
    finally:
        loop.close()
