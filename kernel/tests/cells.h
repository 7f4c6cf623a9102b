// Random gates for the recurrent cells. Their testbenches hold them to the equations in floating point; the Python
// tests hold them to the integer reference, bit for bit.
#pragma once
#include <cmath>

#include "activation.h"
#include "testbench.h"

constexpr double UNIT = 1 << UNIT_BITS;

inline double compute_sigmoid(int16_t gate) { return 1 / (1 + std::exp(-gate / 4096.0)); }

struct Gates {
  Tag tag;
  Quad<int16_t> values;
};

// One entry for each clock. Bubbles follow each step, as they do while the address generator waits for its result.
inline std::vector<Gates> draw_gates(int steps, int units) {
  std::vector<Gates> clocks;
  for (int t = 0; t < steps; t++) {
    for (int unit = 0; unit < units; unit++) {
      if (draw_integer(0, 3) == 0) clocks.push_back(Gates{});
      clocks.push_back(Gates{Tag(unit == units - 1 ? VALID | ROW_END : VALID), {}});
      for (int16_t& gate : clocks.back().values.lane) gate = int16_t(draw_value() >> draw_integer(0, 2));
    }
    clocks.resize(clocks.size() + 12);
  }
  return clocks;
}
