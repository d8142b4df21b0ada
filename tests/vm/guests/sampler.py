"""Every sys.monitoring event, with no help from library code."""


def countdown(number):
    while number:
        try:
            yield number
        except KeyError:
            pass
        number -= 1


def relay(number):
    yield from countdown(number)


class Gauge:
    def read(self, text):
        try:
            return int(text)
        finally:
            self.last = text


def run(scale):
    total = 0
    for _ in range(20 * scale):
        for number in relay(3):
            total += number if number & 1 else len("even")
        numbers = countdown(2)
        next(numbers)
        total += numbers.throw(KeyError()) + sum(numbers)
        for text in ("7", "seven"):
            try:
                total += Gauge().read(text)
            except ValueError:
                total -= 1
    return total
