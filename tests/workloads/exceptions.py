"""Validation that raises often: from C and Python, chained, re-raised and in groups."""

import contextlib

UNITS = {"m": 1, "km": 1000}
FIELDS = ("12 m", "7 km", "x m", "3 ft", "-4 m", "9", "40 km", "0 m")


class BadField(Exception):
    pass


def parse(field):
    number, unit = field.split()
    try:
        length = int(number) * UNITS[unit]
    except KeyError as error:
        raise BadField(unit) from error
    if length < 0:
        raise BadField(field)
    return length


@contextlib.contextmanager
def tallied(tally):
    try:
        yield
    except ValueError:
        tally["malformed"] += 1
        raise
    finally:
        tally["seen"] += 1


def check_record(tally):
    errors = []
    for field in FIELDS:
        try:
            with tallied(tally), contextlib.suppress(ZeroDivisionError):
                tally["laps"] += 50_000 // parse(field)
        except (BadField, ValueError) as error:
            errors.append(error)
    raise ExceptionGroup("bad record", errors)


def run(scale):
    tally = dict.fromkeys(("seen", "malformed", "laps", "bad"), 0)
    for _ in range(70 * scale):
        try:
            check_record(tally)
        except* BadField as group:
            tally["bad"] += len(group.exceptions)
        except* ValueError:
            pass
    return tally
