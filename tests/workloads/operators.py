"""Special methods, which C code calls back into the interpreter."""


class Residue:
    __slots__ = ("value",)
    MODULUS = 101

    def __init__(self, value):
        self.value = value % self.MODULUS

    def __add__(self, other):
        return Residue(self.value + other.value)

    def __mul__(self, other):
        return Residue(self.value * other.value)

    def __eq__(self, other):
        return self.value == other.value

    def __lt__(self, other):
        return self.value < other.value

    def __hash__(self):
        return self.value

    def __bool__(self):
        return self.value != 0


class Matrix:
    def __init__(self, size, cells):
        self.size = size
        self.cells = cells

    def __getitem__(self, position):
        row, column = position
        return self.cells[row * self.size + column]

    def __setitem__(self, position, value):
        row, column = position
        self.cells[row * self.size + column] = value

    def __iter__(self):
        return iter(self.cells)

    def __matmul__(self, other):
        product = Matrix(self.size, [Residue(0)] * len(self.cells))
        indices = range(self.size)
        for row in indices:
            for column in indices:
                for step in indices:
                    if self[row, step]:
                        product[row, column] += self[row, step] * other[step, column]
        return product


def run(scale):
    base = power = Matrix(8, [Residue(index * index + 3) for index in range(64)])
    distinct = 0
    for _ in range(4 * scale):
        power @= base
        distinct += len(set(power)) + sorted(power)[32].value
    return distinct
