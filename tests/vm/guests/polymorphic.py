"""One attribute load that sees two classes, and one that cannot be specialized at all."""


class Cat:
    def __init__(self):
        self.legs = 4


class Hen:
    def __init__(self):
        self.legs = 2


class Snake:
    def __getattr__(self, name):
        return 0


def count_legs(animals):
    total = 0
    for animal in animals:
        total += animal.legs
    return total


def ask(snake):
    return snake.legs


def run(scale):
    snake = Snake()
    return count_legs([Cat(), Hen()] * 1000 * scale) + sum(ask(snake) for _ in range(10))
