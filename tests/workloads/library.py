"""Pure-Python parts of the standard library, which have much code and short loops."""

import ast
import copy
import dataclasses
import difflib
import fractions
import pprint
import tomllib
import urllib.parse

SETTINGS = """
title = "depot"
[routes.north]
stops = ["mill", "quay", "market"]
fare = 2.75
[routes.south]
stops = ["quay", "orchard"]
fare = 1.5
url = "https://example.org/routes/south?day=mon&day=tue#map"
"""
SOURCE = """
def cheapest(routes, limit=3):
    fares = {name: route["fare"] for name, route in routes.items() if route.get("stops")}
    return sorted(fares, key=lambda name: (fares[name], name))[:limit] or None
"""


@dataclasses.dataclass(order=True)
class Route:
    fare: fractions.Fraction
    stops: list


def revise(turn):
    settings = tomllib.loads(SETTINGS)
    revised = copy.deepcopy(settings)
    south = revised["routes"]["south"]
    south["stops"].append(f"stop {turn}")
    south["url"] = urllib.parse.parse_qs(urllib.parse.urlparse(south["url"]).query)
    before, after = (pprint.pformat(each, width=40).splitlines() for each in (settings, revised))
    routes = [Route(fractions.Fraction(route["fare"]) * 9 / 10, route["stops"])
              for route in revised["routes"].values()]
    changes = list(difflib.unified_diff(before, after))
    return len(changes) + len(dataclasses.asdict(min(routes))["stops"])


def run(scale):
    return sum(revise(turn) + len(ast.unparse(ast.parse(SOURCE))) for turn in range(5 * scale))
