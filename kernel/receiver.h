// The receiver: stores a window's inputs while the layers already run. They lie at the top of tensor memory, so
// one comparison keeps a layer from overtaking them and lets every read of earlier results pass.
#pragma once
#include "datapath.h"

namespace pulsegate {

constexpr Address ALL_READABLE = (1 << (ADDRESS_BITS - 1)) - 1;

struct Receiver {
  Address address, readable;
  uint16_t remaining_words;  // after the next one
  bool active;
};

HW_INLINE void start(Receiver& receiver, const Layer& layer) {
  receiver.address = layer.output;
  receiver.remaining_words = layer.last_position;
  receiver.active = true;
}

// `readable` trails the address by a clock, which is how long a word takes to reach memory.
HW_INLINE void step(Receiver& receiver, bool arrived, uint64_t word, Write& write) {
  receiver.readable = receiver.active ? wrap_address(receiver.address - TAPS) : ALL_READABLE;
  if (!arrived) return;
  UNROLL for (int i = 0; i < QUAD; i++) write.values.lane[i] = int16_t(get_field(word, i));
  write.address = receiver.address;
  write.last_lane = QUAD - 1;
  write.tag = VALID;
  receiver.address = wrap_address(receiver.address + QUAD);
  receiver.active = receiver.remaining_words-- != 0;
}

}  // namespace pulsegate
