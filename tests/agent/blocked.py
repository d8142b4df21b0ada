"""Blocks in system calls of each kind, some of them partly done, until a line comes. Then prints
what each call gave. C functions are called directly, as Python would try them again after EINTR.
"""

import ctypes
import json
import os
import select
import signal
import socket
import struct
import threading
import time

SIZE = 1 << 20
HOUR = struct.pack("2l", 3600, 0)
libc = ctypes.CDLL(None)
room = ctypes.create_string_buffer(SIZE)


def drain(fd):
    left = SIZE
    while left and (piece := os.read(fd, left)):
        left -= len(piece)


def write():
    reader, writer = os.pipe()
    return lambda: (libc.write(writer, room, SIZE), os.close(writer))[0], lambda: drain(reader)


def send():
    near, far = socket.socketpair()
    return lambda: (libc.send(near.fileno(), room, SIZE, 0), near.close())[0], lambda: drain(
        far.fileno())


def recv_all():
    near, far = socket.socketpair()
    far.send(b"half")
    return lambda: libc.recv(near.fileno(), room, 8, socket.MSG_WAITALL), lambda: far.send(b"rest")


def recv_with_timeout():
    near, far = socket.socketpair()
    near.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, HOUR)
    return lambda: libc.recv(near.fileno(), room, 8, 0), lambda: far.send(b"four")


def accept_with_timeout():
    server = socket.create_server(("127.0.0.1", 0))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, HOUR)
    return (lambda: libc.accept(server.fileno(), None, None) > 0,
            lambda: socket.create_connection(server.getsockname()).close())


def epoll_wait():
    (reader, writer), epoll = os.pipe(), select.epoll()
    epoll.register(reader, select.POLLIN)
    return lambda: libc.epoll_wait(epoll.fileno(), room, 1, -1), lambda: os.write(writer, b".")


def poll():
    reader, writer = os.pipe()
    wanted = ctypes.create_string_buffer(struct.pack("ihh", reader, select.POLLIN, 0))
    return lambda: libc.poll(wanted, 1, -1), lambda: os.write(writer, b".")


def sigtimedwait():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    wanted = struct.pack("Q120x", 1 << signal.SIGUSR1 - 1)
    return (lambda: libc.sigtimedwait(wanted, None, HOUR) == signal.SIGUSR1,
            lambda: os.kill(os.getpid(), signal.SIGUSR1))


def semaphore():
    memory = ctypes.create_string_buffer(64)
    libc.sem_init(memory, 0, 0)
    return lambda: libc.sem_wait(memory), lambda: libc.sem_post(memory)


def switches(thread):
    with open(f"/proc/self/task/{thread}/status") as status:
        return [line for line in status if "ctxt_switches" in line]


def is_blocked(thread):
    before = switches(thread)
    time.sleep(0.02)
    with open(f"/proc/self/task/{thread}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "S" and switches(thread) == before


def control():
    ids = [threading.main_thread().native_id, *(thread.native_id for thread in threads)]
    while not all(map(is_blocked, ids)):
        pass
    before = list(map(switches, ids))
    os.write(1, b"null\n")
    os.read(0, 1)
    results["undisturbed"] = list(map(switches, ids)) == before
    for _, release in calls.values():
        release()


def make(name):
    results[name] = calls[name][0]()


calls = {each.__name__: each() for each in (
    write, send, recv_all, recv_with_timeout, accept_with_timeout, epoll_wait, poll, sigtimedwait,
    semaphore)}
results = {}
threads = [threading.Thread(target=make, args=[name]) for name in list(calls)[1:]]
everyone = [*threads, threading.Thread(target=control)]
for thread in everyone:
    thread.start()
make("write")
for thread in everyone:
    thread.join()
print(json.dumps(results))
