// The engine: one call of step() is one clock. State and Memories start as all zeros.
#pragma once
#include "control.h"

namespace pulsegate {

struct Inputs {
  Beat request;
  bool reply_ready;
  bool reset;
};

// These depend on registers alone, so no path runs through the engine from one port to another.
struct Outputs {
  Beat reply;
  bool request_ready;
};

// Only what starts work is reset. The datapath drains by itself, and the Load that must follow waits for that.
HW_INLINE void reset(State& s) {
  s.phase = Phase::Idle;
  s.reply_checksum = 0;
  s.input_register.valid = s.output_register.valid = s.loaded = s.receiver.active = s.path.generator.running = false;
}

// Replaces the word in the input register, if it is absent or `accepted`.
HW_INLINE void step_input(State& s, bool accepted, bool is_header, const Beat& request) {
  if (accepted) {
    s.request_checksum = is_header ? 0 : update_checksum(s.request_checksum, s.input_register.data);
    s.request_ended = s.input_register.last;
  }
  if (accepted || !s.input_register.valid) s.input_register = request;
}

HW_INLINE Outputs step(State& s, Memories& memories, const Inputs& in) {
  const bool accepted = s.input_register.valid && is_ready_for_word(s);
  const Outputs out{s.output_register, !s.input_register.valid || accepted};
  const bool computing = is_computing(s.path, s.layer);
  const Tag unwritten = get_result_tag(s.path, s.layer) | (s.layer.ends_window ? s.path.write.tag : 0);
  const bool drained = !computing && !(unwritten & VALID), output_free = !s.output_register.valid;
  const UnitStatus units{memories.list.data(), accepted,    output_free, computing, drained,
                         s.receiver.active,    s.path.fault};

  // A Send has one word in flight at a time, so that the output register is free when it arrives.
  const bool sending = s.layer.kind == Kind::Send;
  const bool pause = sending && (is_busy(s.path.reader.tags) || s.output_register.valid);
  if (in.reply_ready) s.output_register.valid = false;
  if (sending && s.phase == Phase::Work && (s.path.reader.tags.out() & VALID)) {
    const int16_t* lane = s.path.reader.chunk.lane;
    send_word(s, pack_word(uint16_t(lane[0]), uint16_t(lane[1]), uint16_t(lane[2]), uint16_t(lane[3])));
  }

  // The list is read a word ahead. Between fetches that is the next layer's first word.
  memories.list.read(true, s.list_word + is_fetching(s));

  step(s.path, memories, s.layer, pause, s.receiver.readable);
  step(s.receiver, accepted && units.receiving, s.input_register.data, s.path.write);
  step(s.loader, memories);
  const bool idle = s.phase == Phase::Idle;
  step_controller(s, units);
  s.cycles++;

  if (out.reply.valid && in.reply_ready)
    s.reply_checksum = out.reply.last ? 0 : update_checksum(s.reply_checksum, out.reply.data);

  step_input(s, accepted, idle, in.request);
  if (in.reset) reset(s);
  return out;
}

}  // namespace pulsegate
