#include "cells.h"
#include "gru.h"

static StateMemory<int16_t> memory;

int main() {
  Checks checks("gru");
  for (int units : {MAX_UNITS, 1, 14, 32}) {
    ActivationUnit activation{};
    Gru gru{};
    std::vector<double> states(units);
    std::vector<int> expected, actual;
    for (const Gates& gates : draw_gates(8, units)) {
      if (gates.tag) {
        const int16_t* gate = gates.values.lane;
        const double update = compute_sigmoid(gate[0]);
        const double candidate = std::tanh((gate[2] + compute_sigmoid(gate[1]) * gate[3]) / 2048);
        double& hidden = states[expected.size() % units];
        hidden = update * hidden + (1 - update) * candidate;
        expected.push_back(int(std::lround(UNIT * hidden)));
      }
      if (gru.tags.out()) actual.push_back(gru.hidden);
      step(gru, memory, activation);
      step(activation, gates.tag, gates.values);
    }
    // The reset gate's small error is multiplied by a half of the candidate, which may be as large as 16.
    checks.expect_equal("hidden value", expected, actual, 128);
  }
  return checks.report_result();
}
