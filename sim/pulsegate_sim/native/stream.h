// Drives a device's two streams. A device has `Outputs clock(const Inputs&)`, and is clocked while `is_active()`.
#pragma once
#include "engine.h"

extern "C" {
#include "simulator.h"
}

HW_INLINE bool is_finished(const Transfer& t) { return t.reply_ended || t.idle_clocks >= t.timeout_clocks; }

// Only tests stall the streams or trace the ports. Without `Testing`, the compiler drops both from the loop.
template <bool Testing, class Device>
HW_INLINE void drive_streams_as(Device& device, Transfer& transfer) {
  Transfer t = transfer;  // a local copy, which the compiler knows that the device cannot change
  for (; !is_finished(t) && device.is_active(); t.idle_clocks++, t.clocks++) {
    const uint8_t stall = Testing && t.stall_clocks ? t.stalls[t.clocks % t.stall_clocks] : 0;
    // AXI forbids taking back a word once it is offered.
    const bool offered = t.sent < t.request_words && (t.offered || !(stall & 1));
    if (Testing) t.offered = offered;
    const bool last = t.request_ends && t.sent + 1 == t.request_words;
    // Between words the lines carry arbitrary data, which the engine must ignore.
    const pulsegate::Beat beat{offered ? t.request[t.sent] : ~t.clocks, offered, offered ? last : true};
    const bool ready = t.received < t.reply_capacity && !(stall & 2);

    const pulsegate::Outputs out = device.clock(pulsegate::Inputs{beat, ready, false});

    if (Testing && t.clocks < t.trace_capacity)
      t.trace[t.clocks] = PortValues{out.reply.data, out.reply.valid, out.reply.last, out.request_ready};
    if (offered && out.request_ready) {
      t.sent++;
      t.offered = false;
      t.idle_clocks = 0;
    }
    if (ready && out.reply.valid) {
      t.reply[t.received++] = out.reply.data;
      t.reply_ended = out.reply.last;
      t.idle_clocks = 0;
    }
  }
  transfer = t;
}

template <class Device>
HW_INLINE void drive_streams(Device& device, Transfer& t) {
  return t.stall_clocks || t.trace_capacity ? drive_streams_as<true>(device, t) : drive_streams_as<false>(device, t);
}

template <class Device>
void reset(Device& device) {
  device.clock(pulsegate::Inputs{pulsegate::Beat{}, false, true});
}
