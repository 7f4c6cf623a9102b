// The banked memory and the flat one must both behave as a plain array, also where addresses wrap.
#include "testbench.h"
#include "tensor_memory.h"

template <class Memory>
static void check_memory(Checks& checks, const char* name) {
  static Memory memory;
  std::vector<int16_t> expected(TENSOR_VALUES);
  const auto draw_edge_address = [] { return uint16_t(draw_integer(-40, 40) + TENSOR_VALUES * draw_integer(0, 1)); };
  for (int trial = 0; trial < 5000; trial++) {
    const uint16_t target = draw_edge_address(), source = draw_edge_address();
    const int last_lane = draw_integer(0, QUAD - 1);
    const Quad<int16_t> values{{draw_value(), draw_value(), draw_value(), draw_value()}};
    memory.write(target, last_lane, values);
    for (int i = 0; i <= last_lane; i++) expected[(target + i) % TENSOR_VALUES] = values.lane[i];

    memory.read(source);
    const Chunk chunk = Memory::align_chunk(memory.data(), source);
    for (int i = 0; i < TAPS; i++)
      checks.expect_equal(name, source + i, expected[(source + i) % TENSOR_VALUES], chunk.lane[i]);
  }
}

int main() {
  Checks checks("tensor memory");
  check_memory<BankedTensors>(checks, "banked address");
  check_memory<FlatTensors>(checks, "flat address");
  return checks.report_result();
}
