// Every input: close to the true functions, and never decreasing, which fused max pooling relies on.
#include <cmath>

#include "testbench.h"
#include "tanh.h"

int main() {
  Checks checks("tanh");
  Tanh unit{};
  int previous = INT16_MIN;
  for (int x = INT16_MIN; x <= INT16_MAX; x++) {
    read_segment(unit, int16_t(x));
    interpolate_segment(unit);
    checks.expect_equal("tanh of", x, std::lround(32768 * std::tanh(x / 8192.0)), unit.result, 14);
    checks.expect_equal("sigmoid of", x, std::lround(32768 / (1 + std::exp(-x / 4096.0))), tanh_to_sigmoid(unit.result),
                        8);
    checks.expect_equal("order at", x, true, unit.result >= previous);
    previous = unit.result;
  }
  return checks.report_result();
}
