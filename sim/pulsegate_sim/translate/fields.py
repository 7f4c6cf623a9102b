"""Names every integer inside a function's arguments, from the compiler's debug information."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from pulsegate_sim.translate.llvm import TranslationError

Node = dict[str, str]
INTEGERS = ("DW_ATE_boolean", "DW_ATE_signed", "DW_ATE_unsigned", "DW_ATE_signed_char", "DW_ATE_unsigned_char")
ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_restrict_type", "DW_TAG_enumeration_type")


@dataclass(frozen=True)
class Field:
    name: str
    offset: int  # in bits, like the width
    width: int

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.width)


@dataclass(frozen=True)
class Struct:
    size: int  # in bits
    fields: tuple[Field, ...]


class DebugInfo:
    def __init__(self, text: str) -> None:
        self._definitions = dict(re.findall(r"^(!\d+) = (.*)", text, re.M))

    def get_argument_structs(self, function: str) -> list[Struct]:
        """What each of the function's pointer arguments points to."""
        name = next(name for name, text in self._definitions.items() if f'DISubprogram(name: "{function}"' in text)
        pointers = [
            self._resolve_type(each)
            for each in self._parse_list(self._parse_node(self._parse_node(name)["type"])["types"])
        ]
        if any(pointer.get("tag") != "DW_TAG_pointer_type" for pointer in pointers):
            raise TranslationError(f"{function} must return nothing and take only pointers")
        targets = [pointer["baseType"] for pointer in pointers]
        return [
            Struct(int(self._resolve_type(each)["size"]), tuple(self._iterate_fields(each, "", 0))) for each in targets
        ]

    def _parse_node(self, name: str) -> Node:
        return {key: value.strip('"') for key, value in re.findall(r'(\w+): ("[^"]*"|[^,)]+)', self._definitions[name])}

    def _parse_list(self, name: str) -> list[str]:
        return re.findall(r"!\d+", self._definitions[name])

    def _resolve_type(self, name: str) -> Node:
        node = self._parse_node(name)
        return self._resolve_type(node["baseType"]) if node.get("tag") in ALIASES else node

    def _iterate_fields(self, type_name: str, path: str, offset: int) -> Iterator[Field]:
        node = self._resolve_type(type_name)
        tag = node.get("tag")
        if node.get("encoding") in INTEGERS:
            yield Field(path, offset, 1 if node["encoding"] == "DW_ATE_boolean" else int(node["size"]))
        elif tag == "DW_TAG_array_type":
            count = prod(int(self._parse_node(each)["count"]) for each in self._parse_list(node["elements"]))
            for index in range(count):
                yield from self._iterate_fields(
                    node["baseType"], f"{path}_{index}", offset + index * int(node["size"]) // count
                )
        elif tag in ("DW_TAG_structure_type", "DW_TAG_class_type"):
            if "DIFlagNonTrivial" in node.get("flags", ""):
                raise TranslationError(
                    f"{node.get('name', path)} has a constructor or initial values; all start as zero"
                )
            yield from self._iterate_members(node, path, offset)
        else:
            raise TranslationError(
                f"{path[1:]} is a {node.get('name') or tag}; only integers can be registers or ports"
            )

    def _iterate_members(self, struct: Node, path: str, offset: int) -> Iterator[Field]:
        for member in map(self._parse_node, self._parse_list(struct["elements"])):
            flags = member.get("flags", "")
            if member.get("tag") == "DW_TAG_inheritance" or "DIFlagBitField" in flags:
                raise TranslationError(f"{struct.get('name', path)} has a base class or a bit-field")
            if member.get("tag") == "DW_TAG_member" and "DIFlagStaticMember" not in flags:
                member_offset = offset + int(member.get("offset", 0))
                yield from self._iterate_fields(member["baseType"], f"{path}_{member['name']}", member_offset)
