// One entry of the layer list. host/pulsegate/engine/instruction.py writes what decode_word() reads.
// Counts are stored as their last index, so none can be zero.
#pragma once
#include "formats.h"

namespace pulsegate {

constexpr int LAYER_WORDS = 6;

// A Pool is a Conv whose groups all use the same rows of weights (a diagonal) and of scales.
enum class Kind : uint8_t { Receive = 1, Send, Conv, Lstm, Gru, Pool, Add, Distance };
enum class Activation : uint8_t { Linear, Relu, Sigmoid, Tanh };

// A tensor that a layer reads. Addresses outside [first, last] read as zero, which implements padding.
struct Operand {
  Address start;  // the first address read, which is before `first` where there is padding
  // Added to the address of the last chunk to reach the first of the next group, or of the next position.
  Address group_jump, position_jump;
  uint16_t first, last;
  uint16_t last_chunk;  // an element of the window takes chunks 0..last_chunk
};

struct Layer {
  Kind kind;
  bool weighted, per_channel, recurrent, paired;  // these follow from the kind
  bool uses_table;                                // whether results pass through sigmoid or tanh
  Activation activation;
  bool sums_window;       // the result is the sum of the window's elements, and otherwise their maximum
  bool element_weights;   // each element of the window has its own weights
  bool ends_window;       // the program's last layer
  uint8_t shift;          // beyond SHIFT_MIN
  uint8_t output_shift;   // of a recurrent layer's result
  uint16_t last_channel;  // a recurrent layer has four channels, its gates, for each unit
  uint16_t last_position, last_element;
  uint16_t output;
  Operand operand[2];
  // From an element's last chunk to the next element. In a recurrent layer, the second operand's position_jump
  // after steps 2, 4, 6...
  Address element_jump;
  // From an output step's last write to the next step. In a recurrent layer, only after steps 1, 3, 5...
  // With both jumps backwards, a recurrent layer alternates between two steps of memory.
  Address row_jump;
  uint16_t weight_row, scale_row;
  int16_t gain[2];
};

HW_INLINE void decode_flags(Layer& layer, uint16_t flags) {
  layer.kind = Kind(flags & 15);
  layer.activation = Activation(flags >> 4 & 3);
  layer.sums_window = flags >> 6 & 1;
  layer.ends_window = flags >> 7 & 1;
  layer.shift = flags >> 8 & 15;
  layer.output_shift = flags >> 12 & 7;
  layer.element_weights = flags >> 15;
}

// These flags control most of the datapath, so they are registers of their own.
HW_INLINE void decode_kind(Layer& layer) {
  layer.recurrent = layer.kind == Kind::Lstm || layer.kind == Kind::Gru;
  layer.per_channel = layer.recurrent || layer.kind == Kind::Conv;
  layer.weighted = layer.per_channel || layer.kind == Kind::Pool;
  layer.paired = layer.recurrent || layer.kind == Kind::Add || layer.kind == Kind::Distance;
  layer.uses_table = layer.recurrent || layer.activation >= Activation::Sigmoid;
}

HW_INLINE void decode_bounds(Operand& operand, uint64_t word) {
  operand.start = get_field(word, 0);
  operand.first = get_field(word, 1);
  operand.last = get_field(word, 2);
  operand.last_chunk = get_field(word, 3);
}

// An entry's last field has bits 16 and 17 of its eight signed addresses.
HW_INLINE void extend_address(Address& address, uint16_t upper_bits, int index) {
  address = wrap_address(uint16_t(address) | (upper_bits >> 2 * index & 3) << 16);
}

// Takes word `index` of an entry.
HW_INLINE void decode_word(Layer& layer, int index, uint64_t word) {
  if (index == 0) {
    decode_flags(layer, get_field(word, 0));
    layer.last_channel = get_field(word, 1);
    layer.last_position = get_field(word, 2);
    layer.output = get_field(word, 3);
  }
  if (index == 1) {
    decode_kind(layer);
    decode_bounds(layer.operand[0], word);
  }
  if (index == 2) decode_bounds(layer.operand[1], word);
  if (index == 3) {
    UNROLL for (int i = 0; i < 2; i++) {
      layer.operand[i].group_jump = get_field(word, 2 * i);
      layer.operand[i].position_jump = get_field(word, 2 * i + 1);
    }
  }
  if (index == 4) {
    layer.last_element = get_field(word, 0);
    layer.element_jump = get_field(word, 1);
    layer.weight_row = get_field(word, 2);
    layer.scale_row = get_field(word, 3);
  }
  if (index == 5) {
    const uint16_t upper_bits = get_field(word, 3);
    layer.row_jump = get_field(word, 2);
    UNROLL for (int i = 0; i < 2; i++) {
      layer.gain[i] = int16_t(get_field(word, i));
      extend_address(layer.operand[i].start, upper_bits, 3 * i);
      extend_address(layer.operand[i].group_jump, upper_bits, 3 * i + 1);
      extend_address(layer.operand[i].position_jump, upper_bits, 3 * i + 2);
    }
    extend_address(layer.element_jump, upper_bits, 6);
    extend_address(layer.row_jump, upper_bits, 7);
  }
}

// Addresses that advance as the layer runs are checked where they are used.
HW_INLINE bool is_valid(const Layer& layer) {
  const Operand &a = layer.operand[0], &b = layer.operand[1];
  const bool is_defined_kind = layer.kind >= Kind::Receive && layer.kind <= Kind::Distance;
  return is_defined_kind && (a.first | a.last | b.first | b.last) >> TENSOR_BITS == 0;
}

}  // namespace pulsegate
