"""usage: serve.py POSTGRESQL_PREFIX FIXED [COPIES]

Runs store.py under uvicorn, with a PostgreSQL of its own, on loopback, until its input ends.
When they are ready it prints a list with the PID and the port of each copy of the service.
"""

import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

PROGRAMS, FIXED = Path(sys.argv[1], "bin"), sys.argv[2]
# PostgreSQL refuses to run as root, and no other user may be able to reach its files.
NOT_ROOT = [] if os.geteuid() else ["unshare", "--map-user=65534", "--map-group=65534"]
TABLES = """
    create table customers as select n as id, 'customer ' || n as name
        from generate_series(1, 1000) n;
    create table orders as select n as id, 'order ' || n as reference, n % 1000 + 1 as customer_id
        from generate_series(1, 400000) n;
    alter table customers add primary key (id);
    alter table orders add primary key (id);
    analyze;
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start(stack, command, connect, **options):
    """Starts a server, and returns its PID when connect() works."""
    server = stack.enter_context(subprocess.Popen(command, stdout=sys.stderr, **options))
    stack.callback(server.send_signal, signal.SIGINT)
    while server.poll() is None:
        with contextlib.suppress(OSError, psycopg.OperationalError), connect():
            return server.pid
        time.sleep(0.05)
    sys.exit(f"{command} exited with {server.returncode}")


def start_database(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    port, password = free_port(), secrets.token_hex()
    address = f"postgresql://store:{password}@127.0.0.1:{port}/postgres"
    (folder / "password").write_text(password)
    subprocess.run([*NOT_ROOT, PROGRAMS / "initdb", "--no-sync", "-Ustore", "-Apassword",
                    "--pwfile", folder / "password", folder / "data"],
                   check=True, stdout=subprocess.DEVNULL)
    settings = dict(listen_addresses="127.0.0.1", port=port, unix_socket_directories="",
                    fsync="off", max_parallel_workers_per_gather=0, log_min_messages="panic")
    start(stack, [*NOT_ROOT, PROGRAMS / "postgres", "-D", folder / "data",
                  *(f"--{name}={value}" for name, value in settings.items())],
          lambda: psycopg.connect(address))
    with psycopg.connect(address) as connection:
        connection.execute(TABLES)
        if "missing_index" in FIXED:
            connection.execute("create index on orders (reference)")
    return address


def start_service(stack, database):
    port = free_port()
    pid = start(stack, [sys.executable, "-B", "-m", "uvicorn", "store:app", "--host=127.0.0.1",
                        f"--port={port}", "--log-level=warning", "--timeout-keep-alive=600"],
                lambda: socket.create_connection(("127.0.0.1", port)), cwd=Path(__file__).parent,
                env=os.environ | {"DATABASE": database, "FIXED": FIXED})
    return {"pid": pid, "port": port}


with contextlib.ExitStack() as servers:
    database = start_database(servers)
    copies = int(sys.argv[3]) if sys.argv[3:] else 1
    print(json.dumps([start_service(servers, database) for _ in range(copies)]), flush=True)
    sys.stdin.read()
