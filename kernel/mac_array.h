// The TAPS x GROUP multipliers that all layers with weights share, and their weight memory.
//
// In each clock an array takes a chunk, and the weight row of the read that starts now, whose chunk comes three clocks
// later. TAPS clocks after a chunk, get_product() has its dot product with a channel's weights.
#pragma once
#include "reader.h"

#if defined(PULSEGATE_CSIM) && defined(__x86_64__)
#include <immintrin.h>
#endif

namespace pulsegate {

constexpr int TAP_WORDS = GROUP / 8;  // a Load request has a row's weights by tap, then by channel
constexpr int WEIGHT_ROW_WORDS = TAPS * TAP_WORDS;
constexpr int PRODUCT_BITS = 16 + 8 + 3;  // of a chunk's dot product

struct BankedWeights {
  Ram<int8_t, GROUP, WEIGHT_ROWS> tap[TAPS];

  HW_INLINE void write(bool enable, uint16_t index, uint64_t word) {
    UNROLL for (int t = 0; t < TAPS; t++)
      tap[t].write(enable && index / TAP_WORDS % TAPS == t, index / WEIGHT_ROW_WORDS, word, index % TAP_WORDS);
  }
};

// Each output channel's products are summed along a chain, a tap a clock, which is the shape of a column of DSP
// slices and needs no adder tree in logic. So tap t gets its input and its weights t - 1 clocks late.
struct SystolicArray {
  int32_t product[TAPS][GROUP];
  int32_t chain[TAPS - 1][GROUP];  // chain[t] holds the products of taps 0..t+1
  int16_t weight[TAPS][GROUP];
  Chunk delayed_chunk[TAPS - 2];
  uint16_t delayed_row[TAPS - 1];

  // Narrowing changes no value. It lets synthesis merge the accumulator's restart into the adder's LUTs.
  HW_INLINE int32_t get_product(int channel) const { return sign_extend<PRODUCT_BITS>(chain[TAPS - 2][channel]); }
};

constexpr int get_tap_delay(int tap) { return tap == 0 ? 0 : tap - 1; }

HW_INLINE void step(SystolicArray& array, BankedWeights& weights, const Chunk& chunk, uint16_t weight_row) {
  UNROLL for (int t = TAPS - 1; t > 0; t--) {
    const int32_t* before = t == 1 ? array.product[0] : array.chain[t - 2];
    LANES for (int c = 0; c < GROUP; c++) array.chain[t - 1][c] = before[c] + array.product[t][c];
  }

  UNROLL for (int t = 0; t < TAPS; t++) {
    const int delay = get_tap_delay(t);
    const int16_t input = delay == 0 ? chunk.lane[t] : array.delayed_chunk[delay - 1].lane[t];
    LANES for (int c = 0; c < GROUP; c++) array.product[t][c] = input * array.weight[t][c];
    LANES for (int c = 0; c < GROUP; c++) array.weight[t][c] = weights.tap[t].data(c);
    weights.tap[t].read(true, array.delayed_row[delay]);
  }

  UNROLL for (int d = TAPS - 3; d > 0; d--) array.delayed_chunk[d] = array.delayed_chunk[d - 1];
  array.delayed_chunk[0] = chunk;
  UNROLL for (int d = TAPS - 2; d > 0; d--) array.delayed_row[d] = array.delayed_row[d - 1];
  array.delayed_row[0] = weight_row;
}

#ifdef PULSEGATE_CSIM
// A processor's vector unit multiplies pairs of int16 and adds each pair, so adjacent taps are interleaved.
using InterleavedRow = int16_t[TAPS / 2][GROUP][2];

struct InterleavedWeights {
  alignas(32) InterleavedRow rows[WEIGHT_ROWS];

  HW_INLINE void write(bool enable, uint16_t index, uint64_t word) {
    if (!enable) return;
    const int row = index / WEIGHT_ROW_WORDS % WEIGHT_ROWS, tap = index / TAP_WORDS % TAPS;
    for (int i = 0; i < 8; i++) rows[row][tap / 2][index % TAP_WORDS * 8 + i][tap % 2] = int8_t(word >> 8 * i);
  }
};

// The systolic array retimed for a processor: all products at once, then a delay line. Its output is the same in
// every clock, without moving 128 partial sums and 128 weights from register to register.
struct RetimedArray {
  alignas(32) int32_t delay_line[TAPS][GROUP];
  uint64_t delayed_rows;  // 16 bits each
  uint32_t oldest;

  HW_INLINE int32_t get_product(int channel) const { return delay_line[oldest][channel]; }
};

#ifdef __x86_64__
// Compilers do not find this instruction for the loop in step().
__attribute__((target("avx2"))) inline void multiply_with_avx2(const InterleavedRow& row, const Chunk& chunk,
                                                               int32_t* products) {
  UNROLL for (int c = 0; c < GROUP; c += 8) {
    __m256i sums = _mm256_setzero_si256();
    UNROLL for (int pair = 0; pair < TAPS / 2; pair++) {
      int32_t inputs;
      __builtin_memcpy(&inputs, &chunk.lane[2 * pair], sizeof inputs);
      const __m256i weights = _mm256_load_si256(reinterpret_cast<const __m256i*>(row[pair][c]));
      sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_set1_epi32(inputs), weights));
    }
    _mm256_store_si256(reinterpret_cast<__m256i*>(products + c), sums);
  }
}
#endif

HW_INLINE void step(RetimedArray& array, InterleavedWeights& weights, const Chunk& chunk, uint16_t weight_row) {
  const InterleavedRow& row = weights.rows[get_field(array.delayed_rows, 2) % WEIGHT_ROWS];
  int32_t* products = array.delay_line[array.oldest];
  array.delayed_rows = array.delayed_rows << 16 | weight_row;
  array.oldest = (array.oldest + 1) % TAPS;
#ifdef __x86_64__
  if (__builtin_expect(__builtin_cpu_supports("avx2"), 1)) return multiply_with_avx2(row, chunk, products);
#endif
  for (int c = 0; c < GROUP; c++) {
    int32_t sum = 0;
    for (int t = 0; t < TAPS; t++) sum += chunk.lane[t] * row[t / 2][c][t % 2];
    products[c] = sum;
  }
}

using WeightMemory = InterleavedWeights;
using MacArray = RetimedArray;
#else
using WeightMemory = BankedWeights;
using MacArray = SystolicArray;
#endif

}  // namespace pulsegate
