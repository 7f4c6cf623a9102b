// Every shift, sums of every size, ties, and biases that pull a large result back into range.
#include <algorithm>
#include <cmath>

#include "testbench.h"
#include "rescale.h"

static ScaleMemory memory;

int main() {
  Checks checks("rescale");
  for (int trial = 0; trial < 1600; trial++) {
    Layer layer{};
    layer.per_channel = true;
    layer.shift = trial % 16;
    layer.scale_row = draw_integer(0, SCALE_ROWS - 9);
    layer.last_channel = draw_integer(0, 35);
    const int quads = (layer.last_channel / GROUP + 1) * BEATS, shift = layer.shift + SHIFT_MIN;

    std::vector<Quad<int32_t>> sums(quads + 4);
    std::vector<int> expected, actual;
    for (int channel = 0; channel < (layer.last_channel / QUAD + 1) * QUAD; channel += 2) {
      uint64_t word = 0;
      for (int half = 0; half < 2; half++) {
        const int multiplier = draw_integer(0, 1) ? 2048 : draw_integer(0, 4095);
        const int bias = draw_integer(-524287, 524287) >> draw_integer(0, 8);
        int32_t sum = draw_integer(INT32_MIN, INT32_MAX) >> draw_integer(0, 20);
        if (multiplier == 2048 && layer.shift > 0) sum = (sum & -(1 << layer.shift)) | 1 << (layer.shift - 1);
        sums[channel / QUAD + 1].lane[channel % QUAD + half] = sum;
        const double exact = std::floor(std::ldexp(double(sum) * multiplier, -shift) + 0.5) + bias;
        expected.push_back(int(std::clamp(exact, -32768.0, 32767.0)));
        word |= uint64_t(uint32_t(bias) << MULTIPLIER_BITS | multiplier) << 32 * half;
      }
      memory.write(true, layer.scale_row + channel / QUAD, word, channel % QUAD / 2);
    }

    Rescale unit{};
    bool fault = false;
    start(unit, layer);
    for (int clock = 0; clock < quads + 4; clock++) {
      step(unit, memory, layer, clock < quads, sums[clock], fault);
      if (unit.tags.out()) actual.insert(actual.end(), unit.result.lane, unit.result.lane + QUAD);
    }
    checks.expect_equal("channel", expected, actual);
    checks.expect_equal("fault in trial", trial, false, fault);
  }
  return checks.report_result();
}
