// A recurrent layer's state between steps: a value for each unit, zero at the first step.
#pragma once
#include "sizes.h"
#include "tag.h"

namespace pulsegate {

// A unit's four gates take one row of scales, and the recurrent weights of 256 units fill 256 KiB.
constexpr int MAX_UNITS = SCALE_ROWS < 256 ? SCALE_ROWS : 256;

template <class T>
using StateMemory = Ram<T, 1, MAX_UNITS>;

// Units pass in order, so counting them gives the addresses.
struct StateCounters {
  uint8_t read_index, write_index;
  bool past_first_step;
  bool data_valid;  // false in the first step, where the state reads as zero
};

template <class T>
HW_INLINE T read_state(const StateCounters& state_counters, const StateMemory<T>& memory) {
  return state_counters.data_valid ? memory.data() : 0;
}

// Reads the state of the unit tagged `read_tag`, and writes `value` for the one tagged `write_tag`.
template <class T>
HW_INLINE void step(StateCounters& state_counters, StateMemory<T>& memory, Tag read_tag, Tag write_tag, T value) {
  memory.read(must_compute(read_tag), state_counters.read_index);
  state_counters.data_valid = state_counters.past_first_step;
  if (read_tag & VALID) state_counters.read_index = read_tag & ROW_END ? 0 : state_counters.read_index + 1;
  if (read_tag & ROW_END) state_counters.past_first_step = true;

  memory.write(write_tag & VALID, state_counters.write_index, uint32_t(value));
  if (write_tag & VALID) state_counters.write_index = write_tag & ROW_END ? 0 : state_counters.write_index + 1;
}

}  // namespace pulsegate
