#include "cells.h"
#include "lstm.h"

static StateMemory<int32_t> memory;

int main() {
  Checks checks("lstm");
  for (int units : {MAX_UNITS, 1, 14, 32}) {
    ActivationUnit activation{};
    Lstm lstm{};
    std::vector<double> cells(units);
    std::vector<int> expected, actual;
    for (const Gates& gates : draw_gates(8, units)) {
      if (gates.tag) {
        const int16_t* gate = gates.values.lane;
        double& cell = cells[expected.size() % units];
        cell = compute_sigmoid(gate[1]) * cell + compute_sigmoid(gate[0]) * std::tanh(gate[2] / 8192.0);
        expected.push_back(int(std::lround(UNIT * compute_sigmoid(gate[3]) * std::tanh(cell))));
      }
      if (lstm.tags.out()) actual.push_back(lstm.hidden);
      step(lstm, memory, gates.tag, activation);
      step(activation, gates.tag, gates.values);
    }
    checks.expect_equal("hidden value", expected, actual, 48);
  }
  return checks.report_result();
}
