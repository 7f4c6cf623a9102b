// The memory for inputs and activations: a chunk can be read, and up to a quad written, at any address in one clock.
// Addresses wrap. A chunk comes out of data() a clock after read(), and align_chunk() then puts its first value first.
#pragma once
#include "formats.h"

namespace pulsegate {

struct Chunk {
  int16_t lane[TAPS];
};

// In hardware, adjacent values lie in different banks.
struct BankedTensors {
  Ram<int16_t, 1, TENSOR_VALUES / TAPS> bank[TAPS];

  // The row in which a bank holds one of the TAPS values from `address` on.
  static HW_INLINE uint32_t get_row(uint16_t address, int bank) { return uint32_t(address + (TAPS - 1 - bank)) / TAPS; }

  static HW_INLINE Chunk align_chunk(const Chunk& banks, uint16_t address) {
    Chunk chunk;
    UNROLL for (int i = 0; i < TAPS; i++) chunk.lane[i] = banks.lane[(address + i) & (TAPS - 1)];
    return chunk;
  }

  HW_INLINE Chunk data() const {
    Chunk banks;
    UNROLL for (int b = 0; b < TAPS; b++) banks.lane[b] = bank[b].data();
    return banks;
  }

  HW_INLINE void read(uint16_t address) {
    UNROLL for (int b = 0; b < TAPS; b++) bank[b].read(true, get_row(address, b));
  }

  HW_INLINE void write(uint16_t address, int last_lane, const Quad<int16_t>& values) {
    UNROLL for (int b = 0; b < TAPS; b++) {
      const int lane = (b - address) & (TAPS - 1);
      bank[b].write(lane <= last_lane, get_row(address, b), uint16_t(values.lane[(b % QUAD - address) & (QUAD - 1)]));
    }
  }
};

// A processor's memory can do the same without banks, and far faster.
struct FlatTensors {
  Chunk latched;
  int16_t value[TENSOR_VALUES + TAPS];  // the first values are duplicated at the end, for reads that wrap

  static HW_INLINE Chunk align_chunk(const Chunk& chunk, uint16_t) { return chunk; }

  HW_INLINE Chunk data() const { return latched; }

  HW_INLINE void read(uint16_t address) { __builtin_memcpy(&latched, &value[address % TENSOR_VALUES], sizeof latched); }

  HW_INLINE void write(uint16_t address, int last_lane, const Quad<int16_t>& values) {
    const int first = address % TENSOR_VALUES;
    if (last_lane == QUAD - 1 && first >= TAPS && first + QUAD <= TENSOR_VALUES) {
      __builtin_memcpy(&value[first], &values, sizeof values);
      return;
    }
    for (int i = 0; i <= last_lane; i++) {
      const int index = (first + i) % TENSOR_VALUES;
      value[index] = value[index < TAPS ? index + TENSOR_VALUES : index] = values.lane[i];
    }
  }
};

#ifdef PULSEGATE_CSIM
using TensorMemory = FlatTensors;
#else
using TensorMemory = BankedTensors;
#endif

}  // namespace pulsegate
