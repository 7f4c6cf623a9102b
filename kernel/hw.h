// What differs between targets: loop unrolling and the block of memory.
// PULSEGATE_RTL is defined for the translation to Verilog, PULSEGATE_VITIS for Vitis HLS, and PULSEGATE_CSIM for
// the C simulation.
#pragma once
#include <stdint.h>

#define HW_INLINE inline __attribute__((always_inline))

// In hardware every loop is unrolled. LANES marks one with independent iterations, for a processor's vector unit.
#if defined(PULSEGATE_VITIS)
#define UNROLL
#define LANES
#include "vitis/block.h"
#elif defined(PULSEGATE_RTL)
#define UNROLL _Pragma("clang loop unroll(full)")
#define LANES UNROLL
// The translator makes one Verilog memory for each `block` that these are called with.
template <int Depth, int Bits>
using Block = uint64_t;
#define HW_PORT extern "C" __attribute__((nomerge))
HW_PORT uint64_t hw_data(const uint64_t* block) noexcept;
HW_PORT void hw_read(uint64_t* block, int depth, int bits, bool enable, uint32_t row) noexcept;
HW_PORT void hw_write(uint64_t* block, int depth, int bits, bool enable, uint32_t row, uint64_t data) noexcept;
#elif defined(__GNUC__) && !defined(__clang__)
#define UNROLL _Pragma("GCC unroll 16")
#define LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#else
#define UNROLL
#define LANES
#endif

namespace pulsegate {

// A memory of rows, with one registered read port and one write port. Within a clock, call data(), then read(),
// then write(), the last two at most once. A row is written in parts of up to 64 bits, lowest lane first.
// Nothing may depend on reading a row in the clock that writes it: block RAM does not define the result.
template <class Lane, int Lanes, int Depth>
struct Ram {
  static_assert((Depth & (Depth - 1)) == 0, "rows wrap by masking, so the depth must be a power of two");
  static constexpr int LANE_BITS = 8 * sizeof(Lane);
  static constexpr int PART_LANES = Lanes * LANE_BITS < 64 ? Lanes : 64 / LANE_BITS;
  static constexpr int PARTS = Lanes / PART_LANES;
  static_assert(PARTS * PART_LANES == Lanes, "a row must be a whole number of parts");

#if defined(PULSEGATE_RTL) || defined(PULSEGATE_VITIS)
  Block<Depth, PART_LANES * LANE_BITS> block[PARTS];

  HW_INLINE Lane data(int lane = 0) const {
    return Lane(hw_data(&block[lane / PART_LANES]) >> (lane % PART_LANES * LANE_BITS));
  }
  HW_INLINE void read(bool enable, uint32_t row) {
    UNROLL for (int p = 0; p < PARTS; p++) hw_read(&block[p], Depth, PART_LANES * LANE_BITS, enable, row);
  }
  HW_INLINE void write(bool enable, uint32_t row, uint64_t value, int part = 0) {
    UNROLL for (int p = 0; p < PARTS; p++)
      hw_write(&block[p], Depth, PART_LANES * LANE_BITS, enable && p == part, row, value);
  }
#else
  struct Row {
    Lane lane[Lanes];
  };
  Row latched;
  Row rows[Depth];

  HW_INLINE Lane data(int lane = 0) const { return latched.lane[lane]; }
  HW_INLINE void read(bool enable, uint32_t row) {
    if (!enable) return;
    const Row& source = rows[row % Depth];
    LANES for (int i = 0; i < Lanes; i++) latched.lane[i] = source.lane[i];
  }
  HW_INLINE void write(bool enable, uint32_t row, uint64_t value, int part = 0) {
    if (!enable) return;
    for (int i = 0; i < PART_LANES; i++) rows[row % Depth].lane[part * PART_LANES + i] = Lane(value >> (i * LANE_BITS));
  }
#endif
};

}  // namespace pulsegate
