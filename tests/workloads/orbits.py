"""Float arithmetic in long loops with few calls: moons that pull on each other."""

import itertools
import math

STEP = 0.002


def make_moons(count):
    moons = [([0.0, 0.0], [0.0, 0.0], 500.0)]
    for index in range(1, count):
        radius = 2.0 + 1.5 * index
        speed = math.sqrt(500.0 / radius)
        sine, cosine = math.sin(index), math.cos(index)
        moons.append(([radius * cosine, radius * sine], [-speed * sine, speed * cosine], 0.3))
    return moons


def advance(moons, pairs):
    for ((x, y), velocity, mass), ((other_x, other_y), other_velocity, other_mass) in pairs:
        across = other_x - x
        up = other_y - y
        pull = STEP / (across * across + up * up) ** 1.5
        velocity[0] += across * other_mass * pull
        velocity[1] += up * other_mass * pull
        other_velocity[0] -= across * mass * pull
        other_velocity[1] -= up * mass * pull
    for position, (across, up), _ in moons:
        position[0] += across * STEP
        position[1] += up * STEP


def run(scale):
    moons = make_moons(6)
    pairs = list(itertools.combinations(moons, 2))
    for _ in range(300 * scale):
        advance(moons, pairs)
    return round(sum(math.hypot(*position) for position, _, _ in moons), 6)
