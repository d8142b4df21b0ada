"""Generator pipelines, delegation, send(), throw() and close()."""


def build_tree(low, high):
    if low >= high:
        return None
    middle = (low + high) // 2
    return build_tree(low, middle), middle, build_tree(middle + 1, high)


def in_order(tree):
    if tree is not None:
        left, value, right = tree
        yield from in_order(left)
        yield value
        yield from in_order(right)


def windows(values, width):
    window = ()
    for value in values:
        window = (*window[1 - width:], value)
        if len(window) == width:
            yield window


def running_total():
    total = 0
    while True:
        try:
            total += yield total
        except OverflowError:
            total = 0


def run(scale):
    tree = build_tree(0, 1000)
    result = 0
    for _ in range(2 * scale):
        totals = running_total()
        next(totals)
        for window in windows((value * value % 97 for value in in_order(tree)), 3):
            if totals.send(sum(value for value in window if value & 1)) > 20_000:
                result += 1 + totals.throw(OverflowError)
        result += totals.send(0)
        totals.close()
    return result
