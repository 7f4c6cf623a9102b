// Dense: dot products of any length for GROUP channels, and their maximum over a window.
// Stages: TAPS in the multiplier array, accumulate, compare, then BEATS clocks to output the results.
//
// Rescaling and every activation are monotonic, so a max pool that follows a convolution can come first. The pair
// then runs as one layer, and the sums that the pool discards never leave the lanes.
#pragma once
#include "mac_array.h"

namespace pulsegate {

struct Dense {
  MacArray array;
  int32_t sum[GROUP];
  int32_t maximum[GROUP];
  Quad<int32_t> pending[BEATS - 1];  // the later quads of `maximum`, which the next window may overwrite
  TagLine<TAPS> tags;
  Tag sum_tag;
  bool has_output;
  uint8_t beat;
};

HW_INLINE bool is_busy(const Dense& dense) {
  return is_busy(dense.tags) || (dense.sum_tag & VALID) || dense.has_output;
}

// An aborted layer may have left a partial sum. SUM_END without VALID clears it.
HW_INLINE void start(Dense& dense) { dense.sum_tag = SUM_END; }

HW_INLINE Quad<int32_t> get_output(const Dense& dense) {
  Quad<int32_t> quad;
  LANES for (int i = 0; i < QUAD; i++) quad.lane[i] = dense.maximum[i];
  UNROLL for (int b = 1; b < BEATS; b++) {
    if (dense.beat % BEATS == b) quad = dense.pending[b - 1];
  }
  return quad;
}

HW_INLINE void step_window(Dense& dense) {
  const Tag tag = dense.sum_tag;
  if (dense.has_output) {
    if (dense.beat == 0) __builtin_memcpy(dense.pending, dense.maximum + QUAD, sizeof dense.pending);
    dense.has_output = dense.beat != BEATS - 1;
    dense.beat = (dense.beat + 1) % BEATS;
  }
  if (!(tag & SUM_END)) return;
  const bool is_first = tag & WINDOW_START;
  LANES for (int c = 0; c < GROUP; c++)
    dense.maximum[c] = is_first | (dense.sum[c] > dense.maximum[c]) ? dense.sum[c] : dense.maximum[c];
  if (!(tag & WINDOW_END)) return;
  dense.has_output = true;
  dense.beat = 0;
}

// `weight_row` belongs to the read that starts now, and `chunk` to the one that started three clocks ago.
// Windows must end at least BEATS clocks apart; the host pads shorter ones with rows of zeros.
HW_INLINE void step(Dense& dense, WeightMemory& weights, Tag tag, const Chunk& chunk, uint16_t weight_row) {
  step_window(dense);

  // A bubble's chunk is all zeros, so it can be added like any other.
  const int32_t mask = dense.sum_tag & SUM_END ? 0 : -1;
  LANES for (int c = 0; c < GROUP; c++) dense.sum[c] = wrapping_add(dense.sum[c] & mask, dense.array.get_product(c));
  dense.sum_tag = dense.tags.out();

  step(dense.array, weights, chunk, weight_row);
  dense.tags.push(tag);
}

}  // namespace pulsegate
