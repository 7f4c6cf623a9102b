// Distance: |a - b| for each element.
//
// The subtraction is a zero-pad add whose second gain is negative. The sign is dropped here, after rescaling,
// where values are 16 bits wide instead of 32.
#pragma once
#include "formats.h"

namespace pulsegate {

HW_INLINE int16_t get_magnitude(int16_t difference) {
  // -32768 cannot be negated in 16 bits, and becomes 32767.
  const int16_t flipped = difference < 0 ? int16_t(~difference) : difference;
  return int16_t(flipped + (difference < 0 && difference != INT16_MIN));
}

}  // namespace pulsegate
