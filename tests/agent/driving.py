"""Driving guest.py."""

from pathlib import Path

from support.process import Child

GUEST = Path(__file__).with_name("guest.py")
RARE = ("rare.set_class", "rare.set_bases", "rare.func_modification", "rare.builtin_dict")


class Guest(Child):
    """A command that ends in an interpreter. It is blocked in os.read between orders."""

    def __init__(self, *command, program=GUEST, **options):
        super().__init__(*command, program, **options)
        self.paused()

    def order(self, expression):
        self.process.stdin.write(expression.encode() + b"\n")

    def do(self, expression):
        self.order(expression)
        return self.paused()


def doing(code):
    """Arguments for an interpreter that runs `code` among the names of guest.py."""
    return "-c", f"from agent.guest import *\n{code}"


def exact(result):
    assert result["exact"], result["warnings"]
    return result


def ticks_in(result):
    return exact(result).rows("event.py_start", "function").get("tick", 0)


def rare_in(result):
    return [exact(result).counts[name] for name in RARE]
