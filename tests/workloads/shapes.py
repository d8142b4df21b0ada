"""Attribute loads, stores and method calls, at sites that see one class and several."""


class Point:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x = x
        self.y = y


class Shape:
    arena = 200

    def __init__(self, seed):
        self.centre = Point(seed * 37 % 200, seed * 91 % 200)
        self.speed = Point(seed % 7 - 3, seed % 5 - 2)
        self.size = 2 + seed % 9
        self.bounces = 0

    @property
    def outside(self):
        centre = self.centre
        return not (0 <= centre.x <= self.arena and 0 <= centre.y <= self.arena)

    def move(self):
        centre, speed = self.centre, self.speed
        centre.x += speed.x
        centre.y += speed.y
        if self.outside:
            self.speed = Point(-speed.x, -speed.y)
            self.bounces += 1


class Square(Shape):
    def covers(self, point):
        return max(abs(point.x - self.centre.x), abs(point.y - self.centre.y)) <= self.size


class Disc(Shape):
    def covers(self, point):
        across, up = point.x - self.centre.x, point.y - self.centre.y
        return across * across + up * up <= self.size * self.size


class Stripe(Shape):
    def covers(self, point):
        return self.centre.y <= point.y < self.centre.y + self.size


def run(scale):
    shapes = [(Square, Disc, Disc, Stripe)[seed % 4](seed) for seed in range(60)]
    hits = 0
    for tick in range(60 * scale):
        target = Point(tick * 13 % 200, tick * 29 % 200)
        for shape in shapes:
            shape.move()
            if shape.covers(target):
                hits += 1
    return hits, sum(shape.bounces for shape in shapes)
