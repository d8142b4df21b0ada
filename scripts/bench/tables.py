"""The tables that the benchmark prints. They are valid Markdown."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean

from .collector import Figure
from .instructions import Profile
from .modes import BASE, TARGETS, Mode

Costs = Mapping[str, Mapping[str, float]]  # by mode, then by workload
PROFILE_ROWS = 15


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for first, *others in (rows[0], rule, *rows[1:]):
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)


def ratios_to_stock(costs: Costs) -> Costs:
    return {
        mode: {workload: cost / costs[BASE.name][workload] for workload, cost in row.items()}
        for mode, row in costs.items() if mode != BASE.name
    }


def format_ratio(ratio: float) -> str:
    return f"{ratio - 1:+.2%}" if abs(ratio - 1) < 0.03 else f"x{ratio:.3f}"


def verdict(value: float, limit: float) -> str:
    return "met" if value <= limit else "MISSED"


def print_workloads(title: str, ratios: Costs) -> None:
    workloads = next(iter(ratios.values()))
    print_table(title, [
        ["workload", *ratios],
        *([name, *(format_ratio(row[name]) for row in ratios.values())] for name in workloads),
    ])


def print_means(modes: Sequence[Mode], measures: Mapping[str, Costs]) -> None:
    rows = [["mode", "what runs", *measures]]
    for mode in modes:
        means = (geometric_mean(ratios[mode.name].values()) for ratios in measures.values())
        rows.append([mode.name, mode.title, *map(format_ratio, means)])
    print_table("Geometric means against stock", rows)


def print_targets(ratios: Costs) -> None:
    rows = [["target", "limit", "measured", "range", "verdict"]]
    for target in TARGETS:
        if not {target.mode, target.against or target.mode} <= ratios.keys():
            continue
        values = [ratio / (ratios[target.against][workload] if target.against else 1)
                  for workload, ratio in ratios[target.mode].items() if workload != target.without]
        title = f"{target.mode}, {'worst workload' if target.worst else 'mean'}"
        if target.without:
            title += f" without {target.without}"
        if target.against:
            title += f" against {target.against}"
        if values:
            value = max(values) if target.worst else geometric_mean(values)
            rows.append([title, format_ratio(target.limit), format_ratio(value),
                         f"{format_ratio(min(values))} to {format_ratio(max(values))}",
                         verdict(value, target.limit)])
    if rows[1:]:
        print_table("Targets, in machine instructions", rows)


def print_profile(mode: str, pairs: Sequence[tuple[Profile, Profile]]) -> None:
    """Where a mode's instructions differ from stock's; each workload weighs the same."""
    extra: Counter[str] = Counter()
    for base, profile in pairs:
        for name in base.functions.keys() | profile.functions.keys():
            change = profile.functions.get(name, 0) - base.functions.get(name, 0)
            extra[name] += change * 10**9 // (base.total * len(pairs))
    largest = sorted(extra, key=lambda name: -abs(extra[name]))[:PROFILE_ROWS]
    print_table(f"Where {mode} differs from stock", [
        ["C function", "share of stock's total"],
        *([name, f"{extra[name] / 10**9:+.3%}"] for name in largest),
    ])


def print_guards(pairs: Sequence[tuple[Profile, Profile]]) -> None:
    """In the eval function, the compiler's choice of registers can outweigh the guards."""
    def outside(profile: Profile) -> int:
        return sum(count for name, count in profile.functions.items()
                   if not name.startswith("_PyEval_EvalFrameDefault"))

    ratios = [1 + (outside(ours) - outside(base)) / base.total for base, ours in pairs]
    print("\nOutside the eval function, detached differs from dispatch by "
          f"{format_ratio(geometric_mean(ratios))} of all instructions "
          f"({format_ratio(min(ratios))} to {format_ratio(max(ratios))}).")


def print_figures(title: str, figures: Iterable[Figure]) -> None:
    print_table(title, [
        ["figure", "limit", "measured", "verdict"],
        *([each.title, f"{each.limit:g}", f"{each.value:.2f}", verdict(each.value, each.limit)]
          for each in figures),
    ])
