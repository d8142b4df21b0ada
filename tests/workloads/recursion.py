"""Calls of every shape: backtracking, divide and conquer, closures and keywords."""


def colourings(neighbours, colours, chosen):
    if len(chosen) == len(neighbours):
        return 1
    taken = {chosen[other] for other in neighbours[len(chosen)]}
    total = 0
    for colour in range(colours):
        if colour not in taken:
            total += colourings(neighbours, colours, chosen + [colour])
    return total


def merge_sort(items, *, key):
    if len(items) < 2:
        return items
    middle = len(items) // 2
    left, right = merge_sort(items[:middle], key=key), merge_sort(items[middle:], key=key)
    merged = []
    while left and right:
        merged.append((left if key(left[0]) <= key(right[0]) else right).pop(0))
    return merged + left + right


def partitions(number, largest=None):
    if largest is None or largest > number:
        largest = number
    if largest < 2:
        return 1
    return partitions(number - largest, largest) + partitions(number, largest - 1)


def distance_from(centre):
    def distance(value):
        return abs(value - centre)
    return distance


def apply(function, *arguments, **keywords):
    return function(*arguments, **keywords)


def run(scale):
    graph = [[other for other in (node - 1, node - 3) if other >= 0] for node in range(11)]
    total = 0
    for turn in range(scale):
        total += colourings(graph, 3, [])
        total += partitions(24)
        numbers = [index * 7919 % 1009 for index in range(300)]
        total += apply(merge_sort, numbers, key=distance_from(500 + turn))[0]
    return total
