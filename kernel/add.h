// Zero-pad add: a * gain[0] + b * gain[1], a quad a clock. The gains have 16 bits, so it bypasses the multiplier array.
//
// The reader delivers a chunk of a and then one of b, with zeros where either is padded.
// Stages: select a quad of each, multiply, add.
#pragma once
#include "reader.h"

namespace pulsegate {

struct Add {
  Quad<int32_t> product[2];
  Quad<int32_t> sum;
  Chunk first, previous;  // the latest chunk of a, and the previous clock's chunk
  Quad<int16_t> operand[2];
  TagLine<3> tags;
  bool has_upper_quad;  // of the chunks that were completed in the previous clock
};

HW_INLINE void step(Add& add, const Layer& layer, Tag tag, const Chunk& chunk) {
  UNROLL for (int i = 0; i < QUAD; i++) {
    const int upper = TAPS - QUAD + i;
    add.sum.lane[i] = wrapping_add(add.product[0].lane[i], add.product[1].lane[i]);
    UNROLL for (int k = 0; k < 2; k++) add.product[k].lane[i] = add.operand[k].lane[i] * layer.gain[k];
    add.operand[0].lane[i] = add.has_upper_quad ? add.first.lane[upper] : add.first.lane[i];
    add.operand[1].lane[i] = add.has_upper_quad ? add.previous.lane[upper] : chunk.lane[i];
  }
  add.tags.push((tag & SECOND) || add.has_upper_quad ? VALID : 0);
  add.has_upper_quad = TAPS > QUAD && (tag & SECOND);
  add.previous = chunk;
  if ((tag & (VALID | SECOND)) == VALID) add.first = chunk;
}

}  // namespace pulsegate
