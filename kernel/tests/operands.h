// Random tensors in memory, and reads of them, for the testbenches of the units behind the reader.
#pragma once
#include "testbench.h"
#include "address_generator.h"
#include "reader.h"

struct Tensor {
  int address;
  std::vector<int16_t> values;

  int get_padded(int index) const { return index >= 0 && index < int(values.size()) ? values[index] : 0; }

  Operand operand(int padding, int chunks) const {
    return Operand{address - padding,   0, 0, uint16_t(address), uint16_t(address + values.size() - 1),
                   uint16_t(chunks - 1)};
  }
};

// Its neighbors are not zero, so padding that leaks will show.
inline Tensor draw_tensor(TensorMemory& memory, int address, int size) {
  Tensor tensor{address, {}};
  for (int i = -64; i < size + 64; i++) {
    const int16_t value = draw_value();
    memory.write(uint16_t(address + i), 0, Quad<int16_t>{{value}});
    if (i >= 0 && i < size) tensor.values.push_back(value);
  }
  return tensor;
}

// One clock of the address generator and the reader, with random bubbles. Returns whether either is busy.
inline bool step_read(AddressGenerator& generator, Reader& reader, TensorMemory& memory, const Layer& layer) {
  const Address address = generator.address;
  const Operand& operand = layer.operand[generator.second];
  const Tag tag = can_read(generator, INT16_MAX) && draw_integer(0, 4) ? advance_address(generator, layer) : 0;
  step(reader, memory, tag, address, operand);
  return generator.running || is_busy(reader.tags);
}
