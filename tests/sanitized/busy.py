"""A little of everything that vmtally sees. It runs for as many rounds as it is told."""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
import zlib


def compute():
    until = time.thread_time() + 0.03
    while time.thread_time() < until:
        zlib.compress(repr([{n: str(n)} for n in range(200)]).encode())
        try:
            {}[type("Made", (), {})]
        except KeyError:
            pass
    gc.collect()


def answer(peer):
    while peer.recv(1):
        compute()
        peer.send(b".")


async def ask(peer):
    await asyncio.sleep(0.02)
    peer.send(b"?")
    peer.recv(1)


async def main(rounds):
    ours, theirs = socket.socketpair()
    threading.Thread(target=answer, args=[theirs], name="answering", daemon=True).start()
    print("null", flush=True)
    for _ in range(rounds):
        await asyncio.gather(ask(ours), ask(ours), asyncio.to_thread(compute))


if os.fork() == 0:
    compute()
    os._exit(0)
os.wait()
asyncio.run(main(int(sys.argv[1])))
