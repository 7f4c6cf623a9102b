// LSTM: one unit a clock, from its four gates.
//
//   cell = forget * cell + input * candidate          hidden = output * tanh(cell)
//
// Stages: multiply, update the cell, clip it, two for tanh, output.
#pragma once
#include "activation.h"
#include "recurrent_state.h"

namespace pulsegate {

struct Lstm {
  StateCounters state_counters;
  int32_t previous_cell;
  struct {
    int64_t retained;
    int32_t gated_input;
  } multiply;
  int32_t cell;
  int16_t clipped;
  Tanh tanh;
  int16_t output_gate[5];
  int16_t hidden;
  TagLine<6> tags;
};

// `entering_tag` tags the unit whose gates enter the activation unit now, two clocks before they come out.
HW_INLINE void step(Lstm& unit, StateMemory<int32_t>& cells, Tag entering_tag, const ActivationUnit& gates) {
  const int32_t updated_cell = unit.cell;

  if (must_compute(unit.tags.at(4))) {
    unit.hidden = int16_t(round_shift(unit.output_gate[4] * unit.tanh.result, UNIT_BITS));
  }
  if (must_compute(unit.tags.at(3))) {
    interpolate_segment(unit.tanh);
    unit.output_gate[4] = unit.output_gate[3];
  }
  if (must_compute(unit.tags.at(2))) {
    read_segment(unit.tanh, unit.clipped);
    unit.output_gate[3] = unit.output_gate[2];
  }
  if (must_compute(unit.tags.at(1))) {
    unit.clipped = int16_t(saturate<16>(unit.cell));
    unit.output_gate[2] = unit.output_gate[1];
  }
  if (must_compute(unit.tags.at(0))) {
    // The cell has tanh's input format, two bits coarser than the gates'.
    unit.cell = saturate<CELL_BITS>(round_shift(unit.multiply.retained + (unit.multiply.gated_input >> 2), UNIT_BITS));
    unit.output_gate[1] = unit.output_gate[0];
  }
  if (must_compute(gates.tags.out())) {
    const int16_t input = tanh_to_sigmoid(gates.tanh[0].result), forget = tanh_to_sigmoid(gates.tanh[1].result);
    const int16_t candidate = gates.tanh[2].result;
    unit.multiply.retained = int64_t(unit.previous_cell) * forget;
    unit.multiply.gated_input = input * candidate;
    unit.output_gate[0] = tanh_to_sigmoid(gates.tanh[3].result);
  }

  // Narrowing changes no stored cell, but tells synthesis that one DSP slice is wide enough.
  unit.previous_cell = sign_extend<CELL_BITS>(read_state(unit.state_counters, cells));
  step(unit.state_counters, cells, entering_tag, unit.tags.at(1), updated_cell);
  unit.tags.push(gates.tags.out());
}

}  // namespace pulsegate
