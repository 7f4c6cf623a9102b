// tanh and sigmoid, by linear interpolation between knots. Two stages: look up the segment, then interpolate.
// The same integer is tanh's argument in steps of 2^-13 and sigmoid's in steps of 2^-12.
#pragma once
#include "formats.h"

namespace pulsegate {

constexpr int SEGMENTS = 64;  // on each side of zero
constexpr int SEGMENT_BITS = 9;

// round(tanh(i / 16) * 2^15)
constexpr int16_t TANH_KNOTS[SEGMENTS + 1] = {
    0, 2045, 4075, 6073, 8025, 9919, 11743, 13486, 15143, 16706, 18173, 19542, 20813, 21986, 23066, 24054, 24956,
    25776, 26519, 27191, 27797, 28341, 28830, 29268, 29660, 30010, 30322, 30600, 30847, 31067, 31262, 31435, 31589,
    31726, 31846, 31953, 32048, 32132, 32206, 32271, 32329, 32381, 32426, 32466, 32501, 32532, 32560, 32584, 32606,
    32625, 32642, 32657, 32670, 32681, 32691, 32700, 32708, 32715, 32721, 32727, 32732, 32736, 32740, 32743, 32746};

struct TanhRises {
  int16_t of[SEGMENTS];

  constexpr TanhRises() : of() {
    for (int i = 0; i < SEGMENTS; i++) of[i] = int16_t(TANH_KNOTS[i + 1] - TANH_KNOTS[i]);
  }
};
constexpr TanhRises TANH_RISES;

struct Tanh {
  struct {
    int32_t start;  // the knot, above the half that rounds
    int16_t rise, offset;
  } segment;
  int16_t result;
};

// A negative argument uses its magnitude's segment, with a negative offset from the knot nearer zero. Both
// negations are ones' complements, which needs no adder and leaves negative results one step low.
HW_INLINE void read_segment(Tanh& unit, int16_t argument) {
  const int sign = argument >> 15, segment = (argument ^ sign) >> SEGMENT_BITS & (SEGMENTS - 1);
  unit.segment.start = (TANH_KNOTS[segment] ^ sign) * (1 << SEGMENT_BITS) | 1 << (SEGMENT_BITS - 1);
  unit.segment.rise = TANH_RISES.of[segment];
  unit.segment.offset = int16_t(sign * (1 << SEGMENT_BITS) | (argument & ((1 << SEGMENT_BITS) - 1)));
}

HW_INLINE void interpolate_segment(Tanh& unit) {
  unit.result = int16_t((unit.segment.start + unit.segment.rise * unit.segment.offset) >> SEGMENT_BITS);
}

// sigmoid(x) = (1 + tanh(x / 2)) / 2
HW_INLINE int16_t tanh_to_sigmoid(int16_t tanh) { return int16_t(uint16_t(tanh ^ 0x8000) >> 1); }

}  // namespace pulsegate
