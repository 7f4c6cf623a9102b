// Two tensors of different lengths, each with its own padding and gain.
#include "paired.h"

static TensorMemory memory;

int main() {
  Checks checks("add");
  for (int trial = 0; trial < 200; trial++) {
    const auto term = [](int address) {
      return Term{draw_tensor(memory, address, draw_integer(1, 60)), draw_integer(0, 20),
                  int16_t(draw_integer(-32767, 32767))};
    };
    const Term terms[2] = {term(draw_integer(0, 9)), term(draw_integer(500, 509))};
    const int groups = draw_integer(1, 6);
    std::vector<int> expected(groups * GROUP);
    for (int i = 0; i < groups * GROUP; i++)
      for (const Term& each : terms) expected[i] += each.gain * each.tensor.get_padded(i - each.padding);
    checks.expect_equal("sum", expected, compute_weighted_sums(memory, Kind::Add, terms, groups));
  }
  return checks.report_result();
}
