// The address generator: a convolution's loop nest. Tensors are row-major with no gaps, so the taps and channels
// under the filter are contiguous, and are read TAPS at a time whatever the layer's shape.
//
//   for position, for group of 16 output channels, for element of the window, for operand, for chunk: read
//
// The window is a pool's, or the taps of a dilated or grouped convolution, which are not contiguous. A dense layer
// has one tap, and a recurrent layer's second operand is its own previous output.
#pragma once
#include "layer.h"
#include "tag.h"

namespace pulsegate {

struct AddressGenerator {
  Address address;
  Address other_address;  // the other operand's next address
  uint16_t chunk, element, group, position;
  uint16_t weight_row, group_weight_row;
  bool running;
  bool second;           // reading the second operand
  bool waits_for_state;  // a recurrent layer's previous step is not yet in memory
  bool rewinds;          // a recurrent layer is at step 2, 4, 6...
};

HW_INLINE void start(AddressGenerator& generator, const Layer& layer) {
  generator.running = true;
  generator.second = generator.waits_for_state = generator.rewinds = false;
  generator.address = wrap_address(layer.operand[0].start);
  generator.other_address = wrap_address(layer.operand[1].start);
  generator.chunk = generator.element = generator.group = generator.position = 0;
  generator.weight_row = generator.group_weight_row = layer.weight_row;
}

// Inputs may still be arriving: `readable` is the highest address at which a whole chunk is in memory.
HW_INLINE bool can_read(const AddressGenerator& generator, Address readable) {
  return generator.running && wrap_address(generator.address) <= wrap_address(readable) &&
         !(generator.second && generator.waits_for_state);
}

// Returns the tag of the read at the present address, and moves to the next.
HW_INLINE Tag advance_address(AddressGenerator& generator, const Layer& layer) {
  const Operand& operand = layer.operand[generator.second];
  const Tag chunk_tag = generator.second ? VALID | SECOND : VALID;
  generator.weight_row++;
  if (generator.chunk++ != operand.last_chunk) {
    generator.address = wrap_address(generator.address + TAPS);
    return chunk_tag;
  }
  generator.chunk = 0;

  const bool last_operand = generator.second == layer.paired;
  const bool last_element = generator.element == layer.last_element;
  const bool last_group = generator.group == layer.last_channel / GROUP;
  const Address jump = !last_element                           ? layer.element_jump
                       : !last_group                           ? operand.group_jump
                       : generator.second && generator.rewinds ? layer.element_jump
                                                               : operand.position_jump;
  const Address next = wrap_address(generator.address + jump);
  generator.address = layer.paired ? generator.other_address : next;
  generator.other_address = next;
  generator.second = !last_operand;
  if (!last_operand) return chunk_tag;

  const Tag tag = chunk_tag | (last_element || !layer.sums_window ? SUM_END : 0) |
                  (generator.element == 0 || layer.sums_window ? WINDOW_START : 0) | (last_element ? WINDOW_END : 0);
  if (!last_element) {
    generator.element++;
    if (!layer.element_weights) generator.weight_row = generator.group_weight_row;
    return tag;
  }
  generator.element = 0;
  generator.group++;
  if (last_group || !layer.per_channel) generator.weight_row = layer.weight_row;
  generator.group_weight_row = generator.weight_row;
  if (last_group) {
    generator.group = 0;
    generator.waits_for_state = layer.recurrent;
    generator.rewinds = layer.recurrent && (generator.position & 1);
    generator.running = generator.position != layer.last_position;
    generator.position++;
  }
  return tag;
}

}  // namespace pulsegate
