// Data moves down the pipeline without back-pressure. A tag beside it marks it as valid, and marks the ends of loops.
#pragma once
#include "hw.h"

namespace pulsegate {

using Tag = uint8_t;  // zero for a bubble
constexpr Tag VALID = 1;
constexpr Tag SECOND = 2;        // read from the layer's second operand
constexpr Tag SUM_END = 4;       // the last terms of a dot product
constexpr Tag WINDOW_START = 8;  // with SUM_END: the first dot product of a window
constexpr Tag WINDOW_END = 16;   // with SUM_END: the last
constexpr Tag ROW_END = 32;      // the last channels of an output step

// Nothing reads what a stage computes from a bubble. Hardware computes it anyway, and the C simulation skips it.
HW_INLINE bool must_compute([[maybe_unused]] Tag tag) {
#ifdef PULSEGATE_CSIM
  return tag & VALID;
#else
  return true;
#endif
}

// The tags in a unit's pipeline, one for each stage: at(0) is the one pushed in the previous clock.
template <int Stages>
struct TagLine {
  static_assert(Stages <= 8, "all stages share one register");
  uint64_t stages;

  HW_INLINE Tag at(int stage) const { return Tag(stages >> 8 * stage); }
  HW_INLINE Tag out() const { return at(Stages - 1); }
  HW_INLINE void push(Tag tag) { stages = stages << 8 | tag; }
};

// Whether any stage is VALID. Without `with_output`, the last stage does not count.
template <int Stages>
HW_INLINE bool is_busy(const TagLine<Stages>& line, bool with_output = true) {
  constexpr uint64_t ALL_STAGES = 0x0101010101010101u >> (64 - 8 * Stages);
  return (line.stages & (with_output ? ALL_STAGES : ALL_STAGES >> 8)) != 0;
}

}  // namespace pulsegate
