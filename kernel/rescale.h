// Rescale: saturate(round(sum * multiplier / 2^shift) + bias), four channels a clock.
// Stages: look up the channels' scales, multiply, shift, then round, add the bias and saturate.
#pragma once
#include "layer.h"
#include "tag.h"

namespace pulsegate {

// A channel's multiplier is in the low MULTIPLIER_BITS, and its signed bias in the rest.
using ScaleMemory = Ram<int32_t, QUAD, SCALE_ROWS>;

constexpr int SHIFTED_BITS = 22;  // twice the range of a bias, and a bit for rounding

struct Rescale {
  struct {
    Quad<int64_t> product;
    Quad<int32_t> bias;
  } multiply;
  struct {
    Quad<int32_t> halves;  // one bit is kept for rounding
    Quad<int32_t> bias;
  } shift;
  Quad<int16_t> result;
  TagLine<4> tags;
  uint16_t quad;  // within the output step
  uint16_t scale_row;
};

HW_INLINE void start(Rescale& unit, const Layer& layer) {
  unit.quad = 0;
  unit.scale_row = layer.scale_row;
}

// The lanes work on whole groups. Quads beyond the layer's last channel are dropped here.
HW_INLINE Tag read_scales(Rescale& unit, ScaleMemory& scales, const Layer& layer, bool& fault) {
  const uint16_t quad = unit.quad, last_quad = layer.last_channel / QUAD;
  const bool group_end = quad == (last_quad | (BEATS - 1)), in_range = quad <= last_quad;
  scales.read(true, unit.scale_row);
  fault |= in_range && unit.scale_row >= SCALE_ROWS;
  unit.quad = group_end ? 0 : quad + 1;
  unit.scale_row = group_end ? layer.scale_row : unit.scale_row + layer.per_channel;
  return !in_range ? 0 : quad == last_quad ? VALID | ROW_END : VALID;
}

// A result that leaves SHIFTED_BITS will saturate whatever its bias. So one bit can stand for all the higher ones,
// which costs far less logic than shifting each of them.
HW_INLINE int32_t shift_saturating(int64_t value, int shift) {
  const int32_t sign = int32_t(value >> 63), upper_bits = int32_t(value >> (SHIFTED_BITS - 1)) ^ sign;
  const int32_t too_large = (upper_bits & (-1u << shift)) != 0;
  const int32_t low_bits = int32_t(value >> shift) & ((1 << (SHIFTED_BITS - 1)) - 1);
  return (too_large ^ sign) * (1 << (SHIFTED_BITS - 1)) | low_bits;
}

// `sums_next` says that `sums` will hold a finished quad in the next clock.
HW_INLINE void step(Rescale& unit, ScaleMemory& scales, const Layer& layer, bool sums_next,
                    const Quad<int32_t>& sums, bool& fault) {
  if (unit.tags.at(2) & VALID) {
    UNROLL for (int i = 0; i < QUAD; i++)
      unit.result.lane[i] = saturate<16>((unit.shift.halves.lane[i] + (2 * unit.shift.bias.lane[i] | 1)) >> 1);
  }
  if (unit.tags.at(1) & VALID) {
    UNROLL for (int i = 0; i < QUAD; i++)
      unit.shift.halves.lane[i] = shift_saturating(unit.multiply.product.lane[i] >> (SHIFT_MIN - 1), layer.shift & 15);
    unit.shift.bias = unit.multiply.bias;
  }
  if (unit.tags.at(0) & VALID) {
    UNROLL for (int i = 0; i < QUAD; i++) {
      const int32_t scale = scales.data(i);
      unit.multiply.product.lane[i] = int64_t(sums.lane[i]) * (scale & ((1 << MULTIPLIER_BITS) - 1));
      unit.multiply.bias.lane[i] = scale >> MULTIPLIER_BITS;
    }
  }
  unit.tags.push(sums_next ? read_scales(unit, scales, layer, fault) : 0);
}

}  // namespace pulsegate
