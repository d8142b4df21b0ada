"""Short-lived containers, and cycles that only the garbage collector frees."""


class Node:
    def __init__(self, parent, label):
        self.parent = parent
        self.label = label
        self.children = []
        if parent is not None:
            parent.children.append(self)


def grow(parent, depth):
    node = Node(parent, (depth, float(depth)))
    if depth:
        for _ in range(3):
            grow(node, depth - 1)
    return node


def as_document(node):
    return {
        "label": f"level {node.label[0]}",
        "weight": node.label[1] * 1.5,
        "children": [as_document(child) for child in node.children],
    }


def run(scale):
    survivors = []
    total = 0
    for turn in range(10 * scale):
        tree = grow(None, 5)
        survivors = [*survivors[-5:], (tree, bytearray(300 * (turn % 20)))]
        total += len(as_document(tree)["children"]) + len(vars(tree))
    return total + len(survivors)
