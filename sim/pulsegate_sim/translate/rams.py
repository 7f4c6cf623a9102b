"""The memories of kernel/hw.h: calls to their ports become Verilog memories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pulsegate_sim.translate.fields import Field
from pulsegate_sim.translate.llvm import TranslationError
from pulsegate_sim.translate.logic import (
    ZERO,
    Bits,
    format_bits,
    get_constant_value,
    make_constant,
    make_named_bits,
    resize_bits,
)
from pulsegate_sim.translate.storage import UNUSED, Location, Pointer, Storage

# Up to this depth, a memory would leave most of a block RAM empty.
MAX_LUT_RAM_DEPTH = 256
# A port's signals are kept like variables, so that calls under conditions need nothing special.
CALLED, ENABLE, ROW, DATA = slice(0, 1), slice(1, 2), slice(2, 34), slice(34, 98)
IDLE = (ZERO, ZERO, *make_named_bits(UNUSED, 32), *make_named_bits(UNUSED, 64))


@dataclass(frozen=True)
class Shape:
    depth: int
    width: int


class Rams:
    def __init__(self, region: str, blocks: Sequence[Field], storage: Storage) -> None:
        self._storage = storage
        self._names: dict[Pointer, str] = {Location(region, block.offset): f"ram{block.name}" for block in blocks}
        self._shapes: dict[str, Shape] = {}
        for name in self._names.values():
            for port in (f"{name}.read", f"{name}.write"):
                storage.contents[port], storage.spans[port] = IDLE, (CALLED, ENABLE, ROW, DATA)

    def call(self, function: str, block: Pointer, arguments: list[Bits]) -> Bits:
        if block not in self._names or function not in ("hw_data", "hw_read", "hw_write"):
            raise TranslationError("a port must belong to one memory, known at compile time")
        name, contents = self._names[block], self._storage.contents
        ports = ["write"] if function == "hw_write" else ["read", "write"]
        if any(contents[f"{name}.{port}"][CALLED] != (ZERO,) for port in ports):
            raise TranslationError(f"{name} must be used in the order data(), read(), write(), each port once a clock")
        if function == "hw_data":
            return make_named_bits(f"{name}_data", 64)
        depth, width, enable, row, *data = arguments
        self._shapes[name] = Shape(get_constant_value(depth) or 0, get_constant_value(width) or 0)
        contents[f"{name}.{function.removeprefix('hw_')}"] = resize_bits(
            sum(data, make_constant(1, 1) + enable + row), len(IDLE)
        )
        return ()

    def format_declarations(self) -> list[str]:
        lines = [f"wire [63:0] {UNUSED} = 0;"]
        for name, shape in self._shapes.items():
            style = "distributed" if shape.depth <= MAX_LUT_RAM_DEPTH else "block"
            lines += [
                f'(* ram_style = "{style}", no_rw_check *) reg [{shape.width - 1}:0] {name} [0:{shape.depth - 1}];',
                f"reg [{shape.width - 1}:0] {name}_latched;",
                f"wire [63:0] {name}_data = "
                f"{format_bits(resize_bits(make_named_bits(f'{name}_latched', shape.width), 64))};",
                # A four-state simulator would take an unwritten row times a zero weight for unknown.
                "`ifndef SYNTHESIS",
                "// synthesis translate_off",
                f"integer {name}_row;",
                f"initial for ({name}_row = 0; {name}_row < {shape.depth}; {name}_row = {name}_row + 1)",
                f"  {name}[{name}_row] = 0;",
                f"initial {name}_latched = 0;",
                "// synthesis translate_on",
                "`endif",
            ]
        return lines

    def format_processes(self) -> list[str]:
        lines = []
        for name, shape in self._shapes.items():
            read, write = (self._storage.contents[f"{name}.{port}"] for port in ("read", "write"))
            read_row, write_row = (format_bits(port[ROW][: (shape.depth - 1).bit_length()]) for port in (read, write))
            lines += [
                "always @(posedge clock) begin",
                f"  if ({format_bits(read[ENABLE])}) {name}_latched <= {name}[{read_row}];",
                f"  if ({format_bits(write[ENABLE])}) {name}[{write_row}] <= "
                f"{format_bits(write[DATA][: shape.width])};",
                "end",
            ]
        return lines
