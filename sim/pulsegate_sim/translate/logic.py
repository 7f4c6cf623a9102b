"""Combinational logic, bit by bit. Slicing, extending and fixed shifts are only wiring, and so cost nothing."""

from __future__ import annotations

from itertools import groupby

Bit = tuple[str, int]  # a wire's name and an index into it; the nameless wire holds the two constants
Bits = tuple[Bit, ...]  # lowest first
ZERO, ONE = ("", 0), ("", 1)

COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def make_constant(value: int, width: int) -> Bits:
    return tuple(("", value >> index & 1) for index in range(width))


def make_named_bits(name: str, width: int) -> Bits:
    return tuple((name, index) for index in range(width))


def get_constant_value(bits: Bits) -> int | None:
    """The unsigned value, if all bits are constant."""
    return None if any(name for name, _ in bits) else sum(bit << index for index, (_, bit) in enumerate(bits))


def resize_bits(bits: Bits, width: int, signed: bool = False) -> Bits:
    return (bits + (bits[-1] if signed else ZERO,) * (width - len(bits)))[:width]


def strip_sign_extension(bits: Bits) -> Bits:
    """The same signed number without the copies of its sign."""
    while len(bits) > 1 and bits[-1] == bits[-2]:
        bits = bits[:-1]
    return bits


def format_bits(bits: Bits) -> str:
    parts: list[str] = []
    # Neighbouring bits of one wire have the same difference between index and position.
    for (name, _), run in groupby(
        enumerate(bits), lambda item: (item[1][0], item[1][1] - item[0] if item[1][0] else 0)
    ):
        indices = [index for _, (_, index) in run]
        if name:
            parts.append(f"{name}[{indices[-1]}:{indices[0]}]")
        else:
            parts.append(f"{len(indices)}'b" + "".join(map(str, reversed(indices))))
    repeats = [(part, len(list(run))) for part, run in groupby(reversed(parts))]
    texts = [part if count == 1 else f"{{{count}{{{part}}}}}" for part, count in repeats]
    return texts[0] if len(texts) == 1 else "{" + ", ".join(texts) + "}"


def _format_signed(bits: Bits) -> str:
    return f"$signed({format_bits(bits)})"


class Logic:
    """Builds wires, each distinct expression once."""

    def __init__(self) -> None:
        self._make_wires: dict[tuple[str, int], str] = {}

    def format_declarations(self) -> list[str]:
        return [f"wire [{width - 1}:0] {name} = {text};" for (text, width), name in self._make_wires.items()]

    def add_wire(self, expression: str, width: int) -> Bits:
        return make_named_bits(self._make_wires.setdefault((expression, width), f"n{len(self._make_wires)}"), width)

    def apply_bitwise(self, operator: str, a: Bits, b: Bits) -> Bits:
        """`operator` is &, | or ^."""
        neutral, absorbing = {"&": (ONE, ZERO), "|": (ZERO, ONE), "^": (ZERO, None)}[operator]
        resolved: dict[tuple[Bit, Bit], Bit] = {}
        for x, y in zip(a, b, strict=True):
            if absorbing in (x, y):
                resolved[x, y] = absorbing
            elif neutral in (x, y):
                resolved[x, y] = x if y == neutral else y
        return self._map_bit_pairs(f"{{}} {operator} {{}}", a, b, resolved)

    def and_bits(self, a: Bit, b: Bit) -> Bit:
        return self.apply_bitwise("&", (a,), (b,))[0]

    def or_bits(self, a: Bit, b: Bit) -> Bit:
        return self.apply_bitwise("|", (a,), (b,))[0]

    def invert_bit(self, bit: Bit) -> Bit:
        return self.apply_bitwise("^", (bit,), (ONE,))[0]

    def select_bits(self, condition: Bit, a: Bits, b: Bits) -> Bits:
        """`a` where the condition holds, otherwise `b`."""
        if condition in (ZERO, ONE):
            return a if condition == ONE else b
        resolved = {(ONE, ZERO): condition} | {(x, x): x for x in a}
        return self._map_bit_pairs(f"{format_bits((condition,))} ? {{}} : {{}}", a, b, resolved)

    def apply_arithmetic(self, operator: str, a: Bits, b: Bits) -> Bits:
        """+, - or *, wrapping, and no wider than its operands require: synthesis maps DSP slices by width."""
        x, y = strip_sign_extension(a), strip_sign_extension(b)
        width = min(len(a), len(x) + len(y) if operator == "*" else max(len(x), len(y)) + 1)
        return resize_bits(
            self.add_wire(f"{_format_signed(x)} {operator} {_format_signed(y)}", width), len(a), signed=True
        )

    def shift_bits(self, operator: str, bits: Bits, amount: Bits) -> Bits:
        """<<, >> or >>>, as one stage for each bit of the amount. Shifting by the width or more is undefined in C++."""
        width = len(bits)
        # The longest stage comes first, so that the later ones carry few bits which the result will drop.
        for power in reversed(range(min(len(amount), (width - 1).bit_length()))):
            bit, by = amount[power], 1 << power
            moved = (ZERO,) * by + bits if operator == "<<" else bits[by:]
            bits = self.select_bits(bit, resize_bits(moved, width, signed=operator == ">>>"), bits)
        return bits

    def compare_bits(self, predicate: str, a: Bits, b: Bits) -> Bit:
        """`predicate` is LLVM's, such as eq, ult or sge."""
        # Dropping copies of the sign from both keeps their order, signed or not.
        width = max(len(strip_sign_extension(a)), len(strip_sign_extension(b)))
        # So does dropping the low bits that they share, such as the zeros that LLVM shifts in to compare narrow values.
        start = next((index for index in range(width) if a[index] != b[index]), width - 1)
        text = _format_signed if predicate[0] == "s" else format_bits
        return self.add_wire(f"{text(a[start:width])} {COMPARISONS[predicate[-2:]]} {text(b[start:width])}", 1)[0]

    def _map_bit_pairs(self, template: str, a: Bits, b: Bits, resolved: dict[tuple[Bit, Bit], Bit]) -> Bits:
        """One wire for all the pairs of bits whose result is not known. Equal pairs share a bit of it."""
        pairs = list(zip(a, b, strict=True))
        if unknown := list(dict.fromkeys(pair for pair in pairs if pair not in resolved)):
            left, right = zip(*unknown, strict=True)
            result = self.add_wire(template.format(format_bits(left), format_bits(right)), len(unknown))
            resolved = resolved | dict(zip(unknown, result, strict=True))
        return tuple(resolved[pair] for pair in pairs)
