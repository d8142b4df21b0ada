"""explain on Django under gunicorn, with seven problems of 5% each, and without them."""

import http.client
import signal
import threading
from pathlib import Path

import pytest

from support.collector import Result, wait_until_counting
from support.paths import COLLECTOR
from support.process import run, wait_until

pytestmark = pytest.mark.bpf

SHOP = Path(__file__).with_name("service") / "shop.py"
PROBLEMS = {line.rpartition("# ")[2]: number
            for number, line in enumerate(SHOP.read_text().splitlines(), 1) if "  # " in line}


@pytest.fixture
def findings(python, new_venv, spawn, tmp_path):
    def explain(fixed):
        venv = new_venv(python)
        env = {"PYTHONPATH": SHOP.parent, "DATABASE": tmp_path / "shop.db",
               "FIXED": ",".join(fixed)}
        run(venv, "-B", SHOP, env=env)
        master = spawn(venv, "-B", "-m", "gunicorn", "-w2", "--threads=4", "-b127.0.0.1:0",
                       "--no-control-socket", "shop:application", env=env)
        port = next(int(line.split("127.0.0.1:")[1].split()[0])
                    for line in iter(master.stderr.read, None) if "Listening at" in line)
        done, answers = threading.Event(), []

        def load():
            while not done.is_set():
                connection = http.client.HTTPConnection("127.0.0.1", port)
                connection.request("GET", "/")
                answers.append(connection.getresponse().status)
                connection.close()
        clients = [threading.Thread(target=load) for _ in range(4)]
        for client in clients:
            client.start()
        try:
            wait_until(lambda: len(answers) > 300, "the service is warm")
            # By requests and not by seconds, so that a busy machine gives as many samples.
            collector = spawn(COLLECTOR, "explain", "-d", 600, "-p", master.pid, "--children",
                              "-o", tmp_path / "found.json")
            wait_until_counting(collector)
            enough = len(answers) + 1500
            wait_until(lambda: len(answers) > enough, "it has served enough")
            collector.signal(signal.SIGINT)
            collector.finish()
        finally:
            done.set()
            for client in clients:
                client.join()
        assert set(answers) == {200}
        return [one for one in Result(tmp_path / "found.json")["findings"]
                if one["file"] == str(SHOP)]
    return explain


def test_each_problem_is_named_at_its_own_line(findings):
    # SQLite runs in the process, so its queries are CPU time, and no round trips.
    found = {("query" if "one query" in one["advice"] else one["kind"], one["line"])
             for one in findings(fixed=[])}
    assert len(PROBLEMS) == 7 and found >= set(PROBLEMS.items())


def test_they_are_gone_once_they_are_fixed(findings):
    found = findings(fixed=PROBLEMS)
    assert found and not {one["kind"] for one in found} & set(PROBLEMS)
    assert not [one for one in found if one["line"] == PROBLEMS["query"]]
