// The datapath: runs one layer, from tensor memory back to tensor memory.
//
//   address generator -> reader -+-> dense -+-> rescale -+-------------------------------+-> write
//                                +-> add ---+            +-> activation -+-> lstm, gru --+
//
// Units step from last to first, so that each sees what the one before it held in the previous clock.
#pragma once
#include "add.h"
#include "address_generator.h"
#include "dense.h"
#include "gru.h"
#include "lstm.h"
#include "rescale.h"

namespace pulsegate {

struct Memories {
  TensorMemory tensors;
  WeightMemory weights;
  ScaleMemory scales;
  StateMemory<int32_t> lstm_cells;
  StateMemory<int16_t> gru_hidden;
  Ram<uint64_t, 1, LIST_WORDS> list;
};

// Up to four values on their way into tensor memory.
struct Write {
  Quad<int16_t> values;
  Address address;
  uint8_t last_lane;
  Tag tag;
};

struct Datapath {
  Dense dense;
  Quad<int32_t> sums;
  Add add;
  Rescale rescale;
  Reader reader;
  AddressGenerator generator;
  ActivationUnit activation;
  Lstm lstm;
  Gru gru;
  Write write;
  Address output;  // of the next result
  bool odd_row;
  bool fault;  // an address has left its memory
};

// False once at most the layer's last result remains, ready to be written.
HW_INLINE bool is_computing(const Datapath& path, const Layer& layer) {
  return path.generator.running || is_busy(path.reader.tags) || is_busy(path.dense) || is_busy(path.add.tags) ||
         is_busy(path.rescale.tags, layer.uses_table) || is_busy(path.activation.tags, layer.recurrent) ||
         is_busy(path.lstm.tags, false) || is_busy(path.gru.tags, false);
}

HW_INLINE void start(Datapath& path, const Layer& layer) {
  start(path.generator, layer);
  start(path.dense);
  start(path.rescale, layer);
  path.lstm.state_counters = path.gru.state_counters = StateCounters{};
  path.output = layer.output;
  path.odd_row = false;
}

// The tag of the result that is ready to be written. While there is none, inputs may use the write port.
HW_INLINE Tag get_result_tag(const Datapath& path, const Layer& layer) {
  if (layer.recurrent) return path.lstm.tags.out() | path.gru.tags.out();
  return layer.uses_table ? path.activation.tags.out() : path.rescale.tags.out();
}

HW_INLINE void write_result(Datapath& path, const Layer& layer) {
  Write& write = path.write;
  write.tag = get_result_tag(path, layer);
  if (!(write.tag & VALID)) return;
  UNROLL for (int i = 0; i < QUAD; i++) {
    write.values.lane[i] = layer.uses_table ? select_table_result(layer, path.activation.tanh[i])
                                            : apply_rectifier(layer, path.rescale.result.lane[i]);
  }
  write.last_lane = write.tag & ROW_END ? layer.last_channel % QUAD : QUAD - 1;
  if (layer.recurrent) {
    const int32_t hidden = layer.kind == Kind::Lstm ? path.lstm.hidden : path.gru.hidden;
    write.values.lane[0] = int16_t(round_shift(hidden, layer.output_shift & 7));
    write.last_lane = 0;
  }
  write.address = path.output;
  const bool row_end = write.tag & ROW_END, jumps = row_end && (path.odd_row || !layer.recurrent);
  path.output = wrap_address(path.output + (jumps ? layer.row_jump : layer.recurrent ? 1 : QUAD));
  if (!row_end) return;
  path.odd_row = !path.odd_row;
  // The next read coincides with this write, so the host keeps a step's last unit out of the first chunk.
  path.generator.waits_for_state = false;
}

// Steps tensor memory's two ports. The read must precede the write.
HW_INLINE void access_tensors(Datapath& path, TensorMemory& memory, const Layer& layer, bool may_read) {
  const Address address = path.generator.address;
  const Operand& operand = layer.operand[path.generator.second];
  if (path.generator.weight_row >= WEIGHT_ROWS && path.generator.running && layer.weighted) path.fault = true;
  const Tag tag = may_read ? advance_address(path.generator, layer) : 0;
  step(path.reader, memory, tag, address, operand);

  const Write& write = path.write;
  if (!(write.tag & VALID)) return;
  memory.write(uint16_t(write.address), write.last_lane % QUAD, write.values);
  if (wrap_address(write.address + write.last_lane % QUAD) >> TENSOR_BITS) path.fault = true;
}

// One clock. Reads go no further than `readable`, and none starts during a `pause`.
HW_INLINE void step(Datapath& path, Memories& memories, const Layer& layer, bool pause, Address readable) {
  // The pipeline is a ring through tensor memory, so the reader's registers are copied before it steps.
  const Chunk chunk = path.reader.chunk;
  const Tag tag = path.reader.tags.out();
  const uint16_t weight_row = path.generator.weight_row;
  access_tensors(path, memories.tensors, layer, !pause && can_read(path.generator, readable));

  write_result(path, layer);
  if (layer.uses_table) {
    if (layer.kind == Kind::Lstm) step(path.lstm, memories.lstm_cells, path.rescale.tags.out(), path.activation);
    if (layer.kind == Kind::Gru) step(path.gru, memories.gru_hidden, path.activation);
    step(path.activation, path.rescale.tags.out(), path.rescale.result);
  }
  const bool sums_next = path.dense.has_output || (path.add.tags.out() & VALID);
  step(path.rescale, memories.scales, layer, sums_next, path.sums, path.fault);

  if (layer.weighted) {
    if (sums_next) path.sums = get_output(path.dense);
    step(path.dense, memories.weights, tag, chunk, weight_row);
  } else {
    if (sums_next) path.sums = path.add.sum;
    step(path.add, layer, tag, chunk);
  }
}

}  // namespace pulsegate
