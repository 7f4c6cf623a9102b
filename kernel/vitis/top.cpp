#include "top.h"

#include "engine.h"

void pulsegate_engine(hls::stream<Packet>& s_axis, hls::stream<Packet>& m_axis) {
#pragma HLS INTERFACE mode=axis port=s_axis
#pragma HLS INTERFACE mode=axis port=m_axis
// No start or done signals: the function runs again as soon as it has returned.
#pragma HLS INTERFACE mode=ap_ctrl_none port=return
#pragma HLS INLINE recursive

  static pulsegate::State state;
  static pulsegate::Memories memories;
// Every part of the state is read and written in every clock, so all of it must be registers. The pragma takes only
// arrays, so each is named. tests/bitstream/test_vitis.py fails if one is missing.
#pragma HLS ARRAY_PARTITION variable=state.layer.gain type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.layer.operand type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.next_layer.gain type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.next_layer.operand type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.loader.last_index type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.activation.argument type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.activation.tanh type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.add.first.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.add.operand type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.add.previous.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.add.product type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.add.sum.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.array.chain type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.array.delayed_chunk type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.array.delayed_row type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.array.product type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.array.weight type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.maximum type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.pending type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.dense.sum type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.gru.update_gate type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.lstm.output_gate type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.reader.chunk.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.reader.latch.values.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.rescale.multiply.bias.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.rescale.multiply.product.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.rescale.result.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.rescale.shift.bias.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.rescale.shift.halves.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.sums.lane type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=state.path.write.values.lane type=complete dim=0

// Vitis turns an array of structs into one array for each member, which would merge the blocks into one memory with two
// ports. Splitting each array of structs gives every block its own ports, and leaves its rows a memory.
#pragma HLS ARRAY_PARTITION variable=memories.scales.block type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=memories.lstm_cells.block type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=memories.gru_hidden.block type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=memories.list.block type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=memories.weights.tap type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=memories.tensors.bank type=complete dim=1
  for (int tap = 0; tap < pulsegate::TAPS; tap++) {
#pragma HLS UNROLL
#pragma HLS ARRAY_PARTITION variable=memories.weights.tap[tap].block type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=memories.tensors.bank[tap].block type=complete dim=1
  }

// Vitis leaves static variables out of the reset unless it is told, and the driver recovers through that reset.
#pragma HLS RESET variable=state

  pulsegate::Beat request{};
  bool request_ended = false, reply_ended = false;
// The loop ends with the reply, since a pipeline that waited for the next request would hold back its last words.
clocks:
  while (!reply_ended) {
#pragma HLS PIPELINE II=1
// The kernel never uses a row that it reads in the clock that writes it, so those two may be in either order.
// It does read a row in the clock after its write, so the dependences between iterations are real.
#pragma HLS DEPENDENCE class=array type=intra direction=WAR dependent=false

    // Both streams block. That pauses the whole engine, so it counts the cycles that the C simulation counts.
    if (!request.valid && !request_ended) {
      const Packet packet = s_axis.read();
      request_ended = packet.last.to_bool();
      request = pulsegate::Beat{packet.data.to_uint64(), true, request_ended};
    }

    const pulsegate::Outputs out = pulsegate::step(state, memories, pulsegate::Inputs{request, true, false});

    if (out.request_ready) request.valid = false;
    if (out.reply.valid) {
      Packet packet;
      packet.data = out.reply.data;
      packet.keep = 0xff;  // the DMA stores only the bytes marked here
      packet.strb = 0xff;
      packet.last = out.reply.last;
      m_axis.write(packet);
      reply_ended = out.reply.last;
    }
  }
}
