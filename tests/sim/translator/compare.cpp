// Runs sample.cpp as the compiler builds it beside its translation, on random inputs that favour the edge cases.
#include <cstdio>
#include <random>

#include "Vsample.h"
#include "sample.cpp"

static State state;
static Memories memories;

int main() {
  Vsample verilog;
  const QData* const ports[] = {
      &verilog.out_y_0,  &verilog.out_y_1,  &verilog.out_y_2,  &verilog.out_y_3,  &verilog.out_y_4,  &verilog.out_y_5,
      &verilog.out_y_6,  &verilog.out_y_7,  &verilog.out_y_8,  &verilog.out_y_9,  &verilog.out_y_10, &verilog.out_y_11,
      &verilog.out_y_12, &verilog.out_y_13, &verilog.out_y_14, &verilog.out_y_15, &verilog.out_y_16, &verilog.out_y_17,
      &verilog.out_y_18, &verilog.out_y_19, &verilog.out_y_20, &verilog.out_y_21, &verilog.out_y_22, &verilog.out_y_23,
      &verilog.out_y_24, &verilog.out_y_25, &verilog.out_y_26, &verilog.out_y_27};
  static_assert(sizeof ports / sizeof *ports == sizeof Outputs::y / sizeof *Outputs::y, "every output is compared");

  std::mt19937_64 random(0);
  const auto draw_edge_case = [&]() -> uint64_t {
    const uint64_t near_a_power = (uint64_t(1) << random() % 64) + random() % 3 - 1;
    const uint64_t kinds[] = {random(), random() >> random() % 64, near_a_power, -near_a_power};
    return kinds[random() % 4];
  };
  const int clocks = 100000;
  for (int clock = 0; clock < clocks; clock++) {
    const Inputs in{draw_edge_case(), draw_edge_case(), uint8_t(random()), bool(random() & 1)};
    Outputs out;
    top(&state, &memories, &in, &out);

    verilog.in_a = in.a, verilog.in_b = in.b, verilog.in_c = in.c, verilog.in_flag = in.flag;
    verilog.clock = 0;
    verilog.eval();
    for (int i = 0; i < int(sizeof ports / sizeof *ports); i++) {
      if (out.y[i] == *ports[i]) continue;
      std::printf("clock %d, output %d: expected %lx, got %lx\n", clock, i, out.y[i], *ports[i]);
      return 1;
    }
    verilog.clock = 1;
    verilog.eval();
  }
  std::printf("%d clocks equal\n", clocks);
}
