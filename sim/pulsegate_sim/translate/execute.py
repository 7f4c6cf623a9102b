"""Runs a function's instructions on wires instead of numbers, which leaves the logic that computes it."""

from __future__ import annotations

import re
from functools import reduce

from pulsegate_sim.translate.flow import Flow
from pulsegate_sim.translate.llvm import Module, TranslationError, get_type_width, split_operands
from pulsegate_sim.translate.logic import ONE, ZERO, Bit, Bits, Logic, get_constant_value, make_constant, resize_bits
from pulsegate_sim.translate.rams import Rams
from pulsegate_sim.translate.storage import Contents, Fork, Location, Pointer, Storage, index_pointer, select_option

BITWISE = {"and": "&", "or": "|", "xor": "^"}
ARITHMETIC = {"add": "+", "sub": "-", "mul": "*"}
SHIFTS = {"shl": "<<", "lshr": ">>", "ashr": ">>>"}
LITERALS = {"true": 1, "false": 0, "undef": 0, "poison": 0}
NO_EFFECT = ("llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.")


class Execution:
    def __init__(self, module: Module, logic: Logic, storage: Storage, rams: Rams) -> None:
        self._module, self._logic, self._storage, self._rams = module, logic, storage, rams
        self._flow = Flow(module.blocks, logic)
        self._integers: dict[str, Bits] = {}
        self._pointers: dict[str, Pointer] = {name: Location(name, 0) for name in module.parameters}

    def run(self) -> None:
        """Leaves in the storage what it holds when the function returns."""
        after: dict[str, Contents] = {}
        for block in self._flow.order:
            if self._module.blocks[block][-1] == "unreachable":
                continue
            if edges := self._flow.get_incoming_edges(block):
                self._storage.join_contents([(condition, after[source]) for source, condition in edges.items()])
            for line in self._module.blocks[block]:
                try:
                    self._execute_instruction(block, line, edges)
                except TranslationError as error:
                    raise TranslationError(f"cannot translate `{line}`: {error}") from None
            after[block] = self._storage.contents
        (last,) = (block for block in after if self._module.blocks[block][-1] == "ret void")
        self._storage.contents = after[last]

    def _execute_instruction(self, block: str, line: str, edges: dict[str, Bit]) -> None:
        result, _, text = line.rpartition(" = ")
        operation, _, text = text.partition(" ")
        operands = split_operands(text)
        if text.startswith(("volatile", "atomic")):
            raise TranslationError(f"{text.split()[0]} access means nothing in a clocked circuit")
        if operation in ("br", "switch", "ret"):
            self._execute_terminator(block, operation, operands)
        elif operation == "store":
            self._storage.store_bits(self._get_pointer(operands[1]), self._get_integer(operands[0]))
        elif operation == "alloca" and len(operands) == 1:
            self._storage.contents[result] = make_constant(0, 8 * self._module.get_layout(text).size)
            self._pointers[result] = Location(result, 0)
        elif operation == "getelementptr":
            self._pointers[result] = self._get_element_pointer(operands)
        elif operation in ("select", "phi"):
            self._select_operand(result, self._list_options(operation, operands, edges))
        else:
            self._integers[result] = self._compute_value(operation, text, operands)

    def _get_integer(self, operand: str) -> Bits:
        type_name, _, value = operand.rpartition(" ")
        bits = get_type_width(type_name)
        if value.startswith("%"):
            return self._integers[value]
        return make_constant(LITERALS[value] if value in LITERALS else int(value), bits)

    def _get_pointer(self, operand: str) -> Pointer:
        value = operand.removeprefix("ptr ")
        if value.startswith("getelementptr ("):
            return self._get_element_pointer(split_operands(value.removeprefix("getelementptr (")[:-1]))
        if value.startswith("@"):
            table = self._module.get_constant(value)
            self._storage.tables[value] = make_constant(int.from_bytes(table, "little"), 8 * len(table))
            return Location(value, 0)
        if value not in self._pointers:
            raise TranslationError(f"the pointer {value} does not lead to a variable")
        return self._pointers[value]

    def _get_element_pointer(self, operands: list[str]) -> Pointer:
        type_name, base, first, *inner = operands
        layout = self._module.get_layout(type_name)
        pointer = index_pointer(self._get_pointer(base), self._get_integer(first), 8 * layout.size)
        for operand in inner:
            index = self._get_integer(operand)
            if type_name.startswith("["):
                type_name = layout.members[0][1]
                stride = self._module.get_layout(type_name).size
            else:
                stride, type_name = layout.members[get_constant_value(index) or 0]
                index = make_constant(1, 2)
            pointer, layout = index_pointer(pointer, index, 8 * stride), self._module.get_layout(type_name)
        return pointer

    def _list_options(self, operation: str, operands: list[str], edges: dict[str, Bit]) -> list[tuple[Bit, str]]:
        """The operands of a select or a phi, each with the condition on which it is the result."""
        if operation == "select":
            (condition,) = self._get_integer(operands[0])
            return [(self._logic.invert_bit(condition), operands[2]), (condition, operands[1])]
        type_name, _, operands[0] = operands[0].partition(" ")
        pairs = [split_operands(operand[1:-1]) for operand in operands]
        return [(edges[source], f"{type_name} {value}") for value, source in pairs]

    def _select_operand(self, result: str, options: list[tuple[Bit, str]]) -> None:
        if options[0][1].startswith("ptr "):
            pointer = self._get_pointer(options[0][1])
            for condition, operand in options[1:]:
                pointer = Fork(condition, self._get_pointer(operand), pointer)
            self._pointers[result] = pointer
        else:
            self._integers[result] = select_option(
                self._logic, [(bit, self._get_integer(operand)) for bit, operand in options]
            )

    def _execute_terminator(self, block: str, operation: str, operands: list[str]) -> None:
        logic, targets = self._logic, re.findall(r"label (%[-\w.]+)", ", ".join(operands))
        if operation == "switch":
            value, cases = self._get_integer(operands[0]), re.findall(r"(i\d+ -?\d+), label", operands[1])
            matches = [logic.compare_bits("eq", value, self._get_integer(case)) for case in cases]
            conditions = [logic.invert_bit(reduce(logic.or_bits, matches, ZERO)), *matches]
        elif len(targets) == 2:
            (condition,) = self._get_integer(operands[0])
            conditions = [condition, logic.invert_bit(condition)]
        else:
            conditions = [ONE] * len(targets)
        for target, condition in zip(targets, conditions, strict=True):
            self._flow.add_branch(block, target, condition)

    def _compute_value(self, operation: str, text: str, operands: list[str]) -> Bits:
        logic = self._logic
        if operation == "load":
            return self._storage.load_bits(self._get_pointer(operands[1]), get_type_width(operands[0]))
        if operation == "freeze":
            return self._get_integer(text)
        if operation in ("zext", "sext", "trunc"):
            source, _, target = text.partition(" to ")
            return resize_bits(self._get_integer(source), get_type_width(target), signed=operation == "sext")
        if operation == "call" and (call := re.search(r"@([\w.]+)\((.*)\)", text)):
            return self._execute_call(call[1], split_operands(call[2]))
        if operation == "icmp":
            predicate, _, operands[0] = operands[0].partition(" ")
            return (logic.compare_bits(predicate, *self._get_operand_pair(operands)),)
        for table, build in (
            (BITWISE, logic.apply_bitwise),
            (ARITHMETIC, logic.apply_arithmetic),
            (SHIFTS, logic.shift_bits),
        ):
            if operation in table:
                return build(table[operation], *self._get_operand_pair(operands))
        raise TranslationError(f"the instruction {operation} is not supported")

    def _get_operand_pair(self, operands: list[str]) -> tuple[Bits, Bits]:
        """Two operands, of which only the first states the type."""
        first = self._get_integer(operands[0])
        return first, self._get_integer(f"i{len(first)} {operands[1]}")

    def _execute_call(self, function: str, arguments: list[str]) -> Bits:
        if function.startswith(NO_EFFECT):
            return ()
        if function.startswith("hw_"):
            return self._rams.call(function, self._get_pointer(arguments[0]), [*map(self._get_integer, arguments[1:])])
        if function.startswith(("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")):
            if (size := get_constant_value(self._get_integer(arguments[2]))) is None:
                raise TranslationError("the length of a copy must be constant")
            if function.startswith("llvm.memset."):
                content = self._get_integer(arguments[1]) * size
            else:
                content = self._storage.load_bits(self._get_pointer(arguments[1]), 8 * size)
            self._storage.store_bits(self._get_pointer(arguments[0]), content)
            return ()
        if match := re.fullmatch(r"llvm\.([su]m(?:in|ax)|abs|fsh[lr])\.i(?:8|16|32|64)", function):
            return self._execute_intrinsic(match[1], *map(self._get_integer, arguments))
        raise TranslationError(f"the function {function} is neither inlined nor supported")

    def _execute_intrinsic(self, name: str, a: Bits, b: Bits, amount: Bits = ()) -> Bits:
        logic, size = self._logic, len(a)
        if name == "abs":
            return logic.select_bits(a[-1], logic.apply_arithmetic("-", make_constant(0, size), a), a)
        if name.startswith("fsh"):
            rotated = logic.shift_bits("<<" if name == "fshl" else ">>", b + a, amount[: (size - 1).bit_length()])
            return rotated[size:] if name == "fshl" else rotated[:size]
        return logic.select_bits(logic.compare_bits(name[0] + ("lt" if name.endswith("min") else "gt"), a, b), a, b)
