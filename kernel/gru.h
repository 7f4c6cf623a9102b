// GRU, in Keras's reset_after form: one unit a clock, from two gates and the two halves of its candidate.
//
//   candidate = tanh(from_input + reset * from_hidden)          hidden = candidate + update * (hidden - candidate)
//
// Stages: reset, add the halves, two for tanh, subtract, multiply, output.
#pragma once
#include "activation.h"
#include "recurrent_state.h"

namespace pulsegate {

struct Gru {
  StateCounters state_counters;
  struct {
    int32_t from_hidden;
    int16_t from_input;
  } reset;
  int16_t candidate_sum;
  Tanh tanh;
  struct {
    int32_t change;
    int16_t candidate;
  } compare, multiply;
  int16_t update_gate[5];
  int16_t hidden;
  TagLine<7> tags;
};

HW_INLINE void step(Gru& unit, StateMemory<int16_t>& memory, const ActivationUnit& gates) {
  const int16_t previous_hidden = unit.hidden;

  if (must_compute(unit.tags.at(5))) {
    unit.hidden = int16_t(unit.multiply.candidate + round_shift(unit.multiply.change, UNIT_BITS));
  }
  if (must_compute(unit.tags.at(4))) {
    unit.multiply.change = unit.compare.change * unit.update_gate[4];
    unit.multiply.candidate = unit.compare.candidate;
  }
  if (must_compute(unit.tags.at(3))) {
    unit.compare.change = read_state(unit.state_counters, memory) - unit.tanh.result;
    unit.compare.candidate = unit.tanh.result;
    unit.update_gate[4] = unit.update_gate[3];
  }
  if (must_compute(unit.tags.at(2))) {
    interpolate_segment(unit.tanh);
    unit.update_gate[3] = unit.update_gate[2];
  }
  if (must_compute(unit.tags.at(1))) {
    read_segment(unit.tanh, unit.candidate_sum);
    unit.update_gate[2] = unit.update_gate[1];
  }
  if (must_compute(unit.tags.at(0))) {
    // The halves are two bits coarser than tanh's input. Each term is at most 2^30, so the sum fits.
    const int32_t sum = unit.reset.from_input * (1 << UNIT_BITS) + unit.reset.from_hidden;
    unit.candidate_sum = int16_t(saturate<16>(round_shift(sum, UNIT_BITS - 2)));
    unit.update_gate[1] = unit.update_gate[0];
  }
  if (must_compute(gates.tags.out())) {
    unit.reset.from_hidden = tanh_to_sigmoid(gates.tanh[1].result) * gates.argument[1].lane[3];
    unit.reset.from_input = gates.argument[1].lane[2];
    unit.update_gate[0] = tanh_to_sigmoid(gates.tanh[0].result);
  }

  step(unit.state_counters, memory, unit.tags.at(2), unit.tags.out(), previous_hidden);
  unit.tags.push(gates.tags.out());
}

}  // namespace pulsegate
