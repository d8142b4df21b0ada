"""Does at once all that waking the agent could disturb, and exits with 1 if anything goes wrong.

It answers each line of input when every activity has made progress since, with their counts.

Only the main thread takes signals, so no other has a reason to see a short call or EINTR. The main
thread is blocked for half of the time, so that the others have to be woken too.
"""

import _testcapi
import _testinternalcapi
import ctypes
import functools
import json
import os
import random
import select
import signal
import socket
import sys
import threading
import time
import traceback
import zlib

BLOCK = 300_000  # more than a pipe or a socket holds
libc = ctypes.CDLL(None, use_errno=True)
chance = random.Random(0)
noise = chance.randbytes(2 * BLOCK)
progress = {}


def activity(step, *arguments, name=None):
    def repeat():
        try:
            while True:
                step(*arguments, progress[key])
                progress[key] += 1
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    progress[key := name or step.__name__] = 0
    threading.Thread(target=repeat, daemon=True).start()


def block(number):
    return noise[number % BLOCK:][:BLOCK]


def send(call, number):
    assert call(block(number)) == BLOCK


def read_pipe(pipe, number):
    checksum, left = 0, BLOCK
    while left:
        time.sleep(0.004)
        piece = os.read(pipe, left)
        checksum, left = zlib.crc32(piece, checksum), left - len(piece)
    assert checksum == zlib.crc32(block(number))


def receive(connection, number):
    time.sleep(number % 2 * 0.03)
    assert zlib.crc32(connection.recv(BLOCK, socket.MSG_WAITALL)) == zlib.crc32(block(number))


def send_slowly(connection, number):
    for start in range(0, BLOCK, BLOCK // 3):
        time.sleep(0.01)
        connection.sendall(block(number)[start:][:BLOCK // 3])


def wait_in_c(epoll, _):
    assert libc.epoll_wait(epoll.fileno(), ctypes.create_string_buffer(16), 1, 40) == 0


def send_signal(_):
    os.kill(os.getpid(), signal.SIGUSR1)
    signalled.acquire()
    time.sleep(0.002)
    assert not signalled.acquire(blocking=False)


def queue_calls(add, count, _):
    """A call that was lost would hang this, and one made twice would be left over. They run no
    Python code, which could get the exception of raise_in_thread()."""
    made = []
    for _ in range(count):
        while not add(functools.partial(made.append, 1)):
            time.sleep(0.001)
    while len(made) < count:
        time.sleep(0.002)
    time.sleep(0.005)
    assert len(made) == count


def raise_in_thread(_):
    def spin():
        try:
            ready.release()
            while True:
                time.sleep(0.001)
        except ZeroDivisionError:
            pass
    ready = threading.Lock()
    ready.acquire()
    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    ready.acquire()
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident),
                                               ctypes.py_object(ZeroDivisionError))
    thread.join()
    time.sleep(0.005)


def contend(_):
    total = 0
    for number in range(8000):
        total += number
    assert total == 7999 * 4000
    if rivals.wait() == 0:
        time.sleep(0.02)
    rivals.wait()


def start_threads(_):
    threads = [threading.Thread(target=time.sleep, args=(chance.uniform(0, 0.02),), daemon=True)
               for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def answer(_):
    if not os.read(0, 1):
        os._exit(0)
    before = {name: count for name, count in progress.items() if name != "answer"}
    while any(progress[name] == count for name, count in before.items()):
        time.sleep(0.005)
    os.write(1, json.dumps(progress).encode() + b"\n")


def begin():
    reader, writer = os.pipe()
    activity(send, lambda data: os.write(writer, data), name="write_pipe")
    activity(read_pipe, reader)
    near, far = socket.socketpair()
    activity(send, near.send)
    activity(receive, far)
    activity(send_slowly, far)
    activity(receive, near, name="receive_slowly")
    activity(wait_in_c, select.epoll())
    activity(send_signal)
    activity(queue_calls, _testcapi._pending_threadfunc, 3, name="calls_for_main")
    activity(queue_calls, _testinternalcapi.pending_threadfunc, 3, name="calls_for_any")
    activity(raise_in_thread)
    activity(start_threads)
    for number in range(rivals.parties):
        activity(contend, name=f"contend_{number}")
    activity(answer)


signalled, rivals = threading.Semaphore(0), threading.Barrier(3)
sys.setswitchinterval(0.0001)
signal.signal(signal.SIGUSR1, lambda *_: signalled.release())
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
begin()
while True:
    assert libc.usleep(50_000) == 0
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    for _ in range(25):
        time.sleep(0.002)
    if "t" in sys.abiflags:  # where another thread's calls clear the main thread's request
        ctypes.pythonapi.Py_MakePendingCalls()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
