"""Control flow without loops, turned into conditions: every block is computed, and joins choose between them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import reduce
from graphlib import CycleError, TopologicalSorter

from pulsegate_sim.translate.llvm import TranslationError
from pulsegate_sim.translate.logic import ONE, ZERO, Bit, Logic


class Flow:
    def __init__(self, blocks: Mapping[str, list[str]], logic: Logic) -> None:
        self._logic = logic
        dead = {name for name, lines in blocks.items() if lines[-1] == "unreachable"}
        successors = {name: set(re.findall(r"label (%[-\w.]+)", lines[-1])) - dead for name, lines in blocks.items()}
        self._predecessors = {name: [each for each in blocks if name in successors[each]] for name in blocks}
        try:
            self.order = list(TopologicalSorter(self._predecessors).static_order())
        except CycleError as cycle:
            raise TranslationError(f"a loop through {cycle.args[1][0]} is not unrolled") from None

        self._dominators: dict[str, set[str]] = {}  # the blocks that have always run before it, and itself
        for name in self.order:
            self._dominators[name] = {name} | _intersect_sets(
                [self._dominators[each] for each in self._predecessors[name]]
            )
        self._post_dominators: dict[str, set[str]] = {}  # the blocks that always run after it, and itself
        for name in reversed(self.order):
            self._post_dominators[name] = {name} | _intersect_sets(
                [self._post_dominators[each] for each in successors[name]]
            )
        self._branches: dict[tuple[str, str], Bit] = {}

    def add_branch(self, source: str, target: str, condition: Bit) -> None:
        self._branches[source, target] = self._logic.or_bits(self._branches.get((source, target), ZERO), condition)

    def get_incoming_edges(self, block: str) -> dict[str, Bit]:
        """For each predecessor, the condition that control came from there.

        They assume that the block's immediate dominator ran, which keeps each condition short.
        """
        if not self._predecessors[block]:
            return {}
        dominator = self._find_immediate_dominator(block)
        return {
            source: self._logic.and_bits(self._get_reach_condition(dominator, source), self._branches[source, block])
            for source in self._predecessors[block]
        }

    def _find_immediate_dominator(self, block: str) -> str:
        return max(self._dominators[block] - {block}, key=lambda name: len(self._dominators[name]))

    def _get_reach_condition(self, start: str, block: str) -> Bit:
        if block in self._post_dominators[start]:
            return ONE
        dominator = self._find_immediate_dominator(block)
        edge_condition = (
            ONE
            if block in self._post_dominators[dominator]
            else reduce(self._logic.or_bits, self.get_incoming_edges(block).values())
        )
        return self._logic.and_bits(self._get_reach_condition(start, dominator), edge_condition)


def _intersect_sets(sets: list[set[str]]) -> set[str]:
    return set.intersection(*sets) if sets else set()
