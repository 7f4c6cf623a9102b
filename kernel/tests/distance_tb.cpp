// The magnitude of every possible difference, and whole tensors from memory to |a - b|.
#include <algorithm>

#include "distance.h"
#include "paired.h"

static TensorMemory memory;

int main() {
  Checks checks("distance");
  for (int value = INT16_MIN; value <= INT16_MAX; value++)
    checks.expect_equal("magnitude of", value, std::min(std::abs(value), int(INT16_MAX)),
                        get_magnitude(int16_t(value)));

  for (int trial = 0; trial < 100; trial++) {
    const int groups = draw_integer(1, 6), size = groups * GROUP;
    const Term terms[2] = {{draw_tensor(memory, 3, size), 0, 1}, {draw_tensor(memory, 502, size), 0, -1}};
    const std::vector<int> differences = compute_weighted_sums(memory, Kind::Distance, terms, groups);
    for (int i = 0; i < size; i++) {
      const int expected = std::min(std::abs(terms[0].tensor.values[i] - terms[1].tensor.values[i]), int(INT16_MAX));
      checks.expect_equal("element", i, expected, get_magnitude(int16_t(saturate<16>(differences.at(i)))));
    }
  }
  return checks.report_result();
}
