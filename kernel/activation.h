// Activations, four channels a clock. Linear and ReLU take no time; sigmoid, tanh and gates take two clocks.
#pragma once
#include "distance.h"
#include "layer.h"
#include "tag.h"
#include "tanh.h"

namespace pulsegate {

struct ActivationUnit {
  Tanh tanh[QUAD];
  Quad<int16_t> argument[2];  // delayed like the results, for the gates that a GRU takes before activation
  TagLine<2> tags;
};

HW_INLINE void step(ActivationUnit& unit, Tag tag, const Quad<int16_t>& values) {
  if (must_compute(unit.tags.at(0))) {
    UNROLL for (int i = 0; i < QUAD; i++) interpolate_segment(unit.tanh[i]);
    unit.argument[1] = unit.argument[0];
  }
  if (must_compute(tag)) {
    UNROLL for (int i = 0; i < QUAD; i++) read_segment(unit.tanh[i], values.lane[i]);
    unit.argument[0] = values;
  }
  unit.tags.push(tag);
}

HW_INLINE int16_t select_table_result(const Layer& layer, const Tanh& tanh) {
  return layer.activation == Activation::Tanh ? tanh.result : tanh_to_sigmoid(tanh.result);
}

HW_INLINE int16_t apply_rectifier(const Layer& layer, int16_t value) {
  if (layer.kind == Kind::Distance) return get_magnitude(value);
  return layer.activation == Activation::Relu && value < 0 ? 0 : value;
}

}  // namespace pulsegate
