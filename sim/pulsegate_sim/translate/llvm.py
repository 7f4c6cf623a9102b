"""Reads the little of LLVM's text format that the translator needs: one function's blocks, types and constants."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from itertools import accumulate

from pulsegate.core.errors import PulsegateError

# Optimizer hints, which change nothing that a defined program computes.
HINTS = re.compile(
    r"(?<![\w.%@])(?:nsw|nuw|nusw|exact|inbounds|disjoint|nneg|samesign|tail|noundef|nonnull|zeroext|signext|noalias"
    r"|nocapture|readonly|readnone|writeonly|align \d+|(?:dereferenceable|captures|range)\([^)]*\)) "
)
TRAILER = re.compile(r", (?:![a-zA-Z]|align \d).*| #\d+| *;.*")


class TranslationError(PulsegateError):
    """C++ that has no exact translation here."""


def split_operands(text: str) -> list[str]:
    """Splits at the commas that are outside all brackets and quotes."""
    parts, depth, quoted, start = [], 0, False, 0
    for index, character in enumerate(text):
        quoted ^= character == '"'
        if not quoted:
            depth += (character in "([{<") - (character in ")]}>")
            if character == "," and not depth:
                parts.append(text[start:index].strip())
                start = index + 1
    return [*parts, text[start:].strip()]


def get_type_width(type_name: str) -> int:
    if not re.fullmatch(r"i\d+", type_name):
        raise TranslationError(f"the type {type_name} is not an integer")
    return int(type_name[1:])


@dataclass(frozen=True)
class Layout:
    size: int
    alignment: int
    members: tuple[tuple[int, str], ...] = ()  # each one's offset and type


class Module:
    def __init__(self, text: str, function: str) -> None:
        self.text = text
        match = re.search(rf"^define [^\n]*@{function}\((.*)\)[^\n)]*\{{\n((?:.*\n)*?)\}}", text, re.M)
        if not match:
            raise TranslationError(f'there is no extern "C" function called {function}')
        self.parameters = [parameter.split()[-1] for parameter in split_operands(match[1])]
        self.blocks = _parse_blocks(match[2])
        self._structs = dict(re.findall(r"^(%.+?) = type (.*)", text, re.M))

    def get_layout(self, type_name: str) -> Layout:
        definition = self._structs.get(type_name, type_name)
        if array := re.fullmatch(r"\[(\d+) x (.*)\]", definition):
            types = [array[2]] * int(array[1])
        elif struct := re.fullmatch(r"<?\{ (.*) \}>?", definition):
            types = split_operands(struct[1])
        else:
            size = 1 << max(0, (get_type_width(definition) - 1).bit_length() - 3)
            return Layout(size, min(size, 8))
        members, end, alignment = [], 0, 1
        for member in types:
            inner = self.get_layout(member)
            aligned_to = 1 if definition.startswith("<") else inner.alignment
            end += -end % aligned_to
            members.append((end, member))
            end, alignment = end + inner.size, max(alignment, aligned_to)
        return Layout(end + -end % alignment, alignment, tuple(members))

    def get_constant(self, name: str) -> bytes:
        match = re.search(rf"^{re.escape(name)} = [\w ]*?\bconstant (.*)", self.text, re.M)
        if not match:
            raise TranslationError(f"the global variable {name} is not a constant")
        return self._parse_bytes(split_operands(match[1])[0])

    def _parse_bytes(self, typed_value: str) -> bytes:
        type_name, value = _split_type_and_value(typed_value)
        layout = self.get_layout(type_name)
        if value in ("zeroinitializer", "undef", "poison"):
            return bytes(layout.size)
        if value.startswith('c"'):
            return codecs.escape_decode(re.sub(r"\\(\\|\w\w)", _convert_escape, value[2:-1]))[0]
        if not layout.members:
            return (int(value) % (1 << 8 * layout.size)).to_bytes(layout.size, "little")
        content = b""
        for (offset, _), member in zip(layout.members, split_operands(value.strip("<>")[1:-1]), strict=True):
            content = content.ljust(offset, b"\0") + self._parse_bytes(member)
        return content.ljust(layout.size, b"\0")


def _convert_escape(escape: re.Match[str]) -> str:
    return r"\x5c" if escape[1] == "\\" else rf"\x{escape[1]}"


def _split_type_and_value(text: str) -> tuple[str, str]:
    """Splits at the first space outside brackets."""
    depths = accumulate((character in "[{<") - (character in "]}>") for character in text)
    index = next(index for index, depth in enumerate(depths) if text[index] == " " and not depth)
    return text[:index], text[index + 1 :]


def _parse_blocks(body: str) -> dict[str, list[str]]:
    body = re.sub(r"\[\n([^\]]*)\]", lambda cases: "[" + " ".join(cases[1].split()) + "]", body)  # a switch's cases
    blocks: dict[str, list[str]] = {}
    for raw in body.splitlines():
        line = HINTS.sub("", TRAILER.sub("", raw)).strip()
        if line.endswith(":"):
            lines = blocks[f"%{line[:-1]}"] = []
        elif line and not line.startswith("#dbg") and "@llvm.dbg." not in line:
            lines.append(line)
    return blocks
