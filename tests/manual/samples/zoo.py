"""usage: zoo.py ROUNDS. One attribute is read from objects of several types."""

import sys


class Animal:
    def __init__(self):
        self.legs = 4


def mixed(animals):
    return sum([animal.legs for animal in animals])


mixed([type(name, (Animal,), {})() for name in ("Cat", "Dog", "Bird")] * int(sys.argv[1]))
