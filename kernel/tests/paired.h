// Runs two operands through the address generator, the reader and the add unit, as an add or a distance does.
#pragma once
#include "add.h"
#include "operands.h"

struct Term {
  Tensor tensor;
  int padding;
  int16_t gain;
};

inline std::vector<int> compute_weighted_sums(TensorMemory& memory, Kind kind, const Term (&terms)[2], int groups) {
  Layer layer{};
  layer.kind = kind;
  decode_kind(layer);
  layer.last_position = groups * GROUP / TAPS - 1;
  layer.last_channel = GROUP - 1;
  for (int i = 0; i < 2; i++) {
    layer.operand[i] = terms[i].tensor.operand(terms[i].padding, 1);
    layer.operand[i].position_jump = TAPS;
    layer.gain[i] = terms[i].gain;
  }

  AddressGenerator generator{};
  Reader reader{};
  Add add{};
  std::vector<int> sums;
  start(generator, layer);
  for (bool more = true; more || is_busy(add.tags);) {
    if (add.tags.out()) sums.insert(sums.end(), add.sum.lane, add.sum.lane + QUAD);
    step(add, layer, reader.tags.out(), reader.chunk);
    more = step_read(generator, reader, memory, layer);
  }
  return sums;
}
