"""What C++ keeps in memory, as bits: the arguments, local variables and constant tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pulsegate_sim.translate.llvm import TranslationError
from pulsegate_sim.translate.logic import ONE, ZERO, Bit, Bits, Logic, get_constant_value, resize_bits

MAX_INDEX_BITS = 8
UNUSED = "unused"  # a wire for don't-care values, which a join may replace with anything


@dataclass(frozen=True)
class Location:
    region: str
    offset: int  # in bits


@dataclass(frozen=True)
class Fork:
    """A pointer that is known only at run time."""

    condition: Bit
    then: Pointer
    otherwise: Pointer


Pointer = Location | Fork
Contents = dict[str, Bits]  # by region


def map_locations(pointer: Pointer, move: Callable[[Location], Pointer]) -> Pointer:
    if isinstance(pointer, Location):
        return move(pointer)
    return Fork(pointer.condition, map_locations(pointer.then, move), map_locations(pointer.otherwise, move))


def index_pointer(pointer: Pointer, index: Bits, stride: int) -> Pointer:
    """Advances by a signed index, with a fork for each of its bits that is not constant."""
    if (value := get_constant_value(index)) is not None:
        steps = value - (index[-1][1] << len(index))
        return map_locations(pointer, lambda location: Location(location.region, location.offset + steps * stride))
    unknown = list(dict.fromkeys(bit for bit in index if bit not in (ZERO, ONE)))
    if len(unknown) > MAX_INDEX_BITS:
        raise TranslationError(f"an index has more than {MAX_INDEX_BITS} bits that vary; mask it, or use a Ram")
    then, otherwise = (tuple(resolved if bit == unknown[-1] else bit for bit in index) for resolved in (ONE, ZERO))
    return Fork(unknown[-1], index_pointer(pointer, then, stride), index_pointer(pointer, otherwise, stride))


class Storage:
    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self.contents: Contents = {}
        self.tables: Contents = {}
        self.spans: dict[str, Sequence[slice]] = {}  # a region's fields, which are chosen between one by one

    def load_bits(self, pointer: Pointer, width: int) -> Bits:
        if isinstance(pointer, Fork):
            then, otherwise = self.load_bits(pointer.then, width), self.load_bits(pointer.otherwise, width)
            return self._logic.select_bits(pointer.condition, then, otherwise)
        if not self._is_inside(pointer, width):
            return (ZERO,) * width
        return self._get_region(pointer)[pointer.offset : pointer.offset + width]

    def store_bits(self, pointer: Pointer, bits: Bits, condition: Bit = ONE) -> None:
        logic, bits = self._logic, resize_bits(bits, len(bits) + -len(bits) % 8)
        if isinstance(pointer, Fork):
            self.store_bits(pointer.then, bits, logic.and_bits(condition, pointer.condition))
            self.store_bits(pointer.otherwise, bits, logic.and_bits(condition, logic.invert_bit(pointer.condition)))
        elif self._is_inside(pointer, len(bits)):
            old = self.contents[pointer.region]
            bits = logic.select_bits(condition, bits, self.load_bits(pointer, len(bits)))
            self.contents[pointer.region] = old[: pointer.offset] + bits + old[pointer.offset + len(bits) :]

    def join_contents(self, edges: Sequence[tuple[Bit, Contents]]) -> None:
        """Selects the contents of the incoming edge whose condition holds."""
        self.contents = {}
        for region in dict.fromkeys(region for _, contents in edges for region in contents):
            versions = [(condition, contents[region]) for condition, contents in edges if region in contents]
            first = versions[0][1]
            if any(bits is not first for _, bits in versions):
                joined = list(first)
                for span in self.spans.get(region, [slice(None)]):
                    joined[span] = select_option(self._logic, [(condition, bits[span]) for condition, bits in versions])
                first = tuple(joined)
            self.contents[region] = first

    def _get_region(self, location: Location) -> Bits:
        if bits := self.contents.get(location.region) or self.tables.get(location.region):
            return bits
        raise TranslationError(f"{location.region} may be reached only through its ports")

    def _is_inside(self, location: Location, width: int) -> bool:
        """An index's bits may combine in ways that the program never does. Those locations are out of bounds."""
        return 0 <= location.offset <= len(self._get_region(location)) - width


def select_option(logic: Logic, options: Sequence[tuple[Bit, Bits]]) -> Bits:
    """The value whose condition holds, given that exactly one does. The commonest needs no condition."""
    options = [(condition, bits) for condition, bits in options if bits[0][0] != UNUSED] or options
    values = [bits for _, bits in options]
    result = default = max(values, key=values.count)
    for condition, bits in options:
        if bits != default:
            result = logic.select_bits(condition, bits, result)
    return result
