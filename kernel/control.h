// The controller: opens a request, takes its layers through the datapath one by one, and closes it.
//
// Every request, valid or not, is read up to its TLAST and gets one reply, which ends in a status word with TLAST.
#pragma once
#include "loader.h"
#include "protocol.h"
#include "receiver.h"

namespace pulsegate {

enum class Phase : uint8_t { Idle, Identity, Capacity, Load, Seek, Fetch, Start, Work, Close };

struct State {
  Datapath path;
  Layer layer, next_layer;  // the next is fetched while this one runs
  Receiver receiver;
  Loader loader;
  Beat input_register, output_register;
  uint32_t request_checksum, reply_checksum;  // of the words so far, without the request's first
  uint32_t cycles;  // since the request's first word
  uint32_t work_clocks;    // clocks in this window that were not spent waiting for a stream
  uint16_t last_list_word, entry, list_word, remaining_windows;
  uint8_t serial;
  uint8_t fetched;  // words of next_layer
  Phase phase;
  Status status;
  bool loaded, timed, first_layer;
  bool request_ended, checksums_pending;
};

HW_INLINE bool is_running(const State& s) { return s.phase >= Phase::Seek && s.phase <= Phase::Work; }

HW_INLINE bool is_fetching(const State& s) {
  return (s.phase == Phase::Fetch || s.phase == Phase::Work) && s.fetched != LAYER_WORDS;
}

HW_INLINE bool is_ready_for_word(const State& s) {
  if (s.phase == Phase::Idle) return true;
  if (s.request_ended) return false;
  if (s.receiver.active) return !(get_result_tag(s.path, s.layer) & VALID);
  return s.phase == Phase::Load || s.phase == Phase::Close;
}

HW_INLINE void close_request(State& s, Status status) {
  s.phase = Phase::Close;
  s.status = status;
}

HW_INLINE void send_word(State& s, uint64_t word, bool last = false) { s.output_register = Beat{word, true, last}; }

HW_INLINE void open_request(State& s, uint64_t header) {
  s.cycles = 3;  // a clock in the input register, this one, and the status word's in the output register
  s.path.fault = s.checksums_pending = false;
  s.entry = get_field(header, 1);
  s.remaining_windows = get_field(header, 2);
  s.timed = get_field(header, 3) & 1;
  start(s.loader, header);
  s.serial = uint8_t(header);
  const uint8_t request = uint8_t(header >> 8);
  if (request == INFO_REQUEST) {
    s.phase = Phase::Identity;
  } else if (request == LOAD_REQUEST) {
    s.loaded = false;
    s.last_list_word = get_field(header, 1);
    s.phase = Phase::Load;
    if (!load_fits(header)) close_request(s, Status::TooBig);
  } else if (request == RUN_REQUEST) {
    s.phase = Phase::Seek;
    s.list_word = get_field(header, 1);
    s.checksums_pending = true;
    if (!s.loaded) close_request(s, Status::NotLoaded);
  } else {
    close_request(s, Status::UnknownRequest);
  }
}

HW_INLINE void load_word(State& s, const Beat& word) {
  if (s.loader.section != Section::Checksum) return accept_word(s.loader, word.data);
  const bool checksum_matches = uint32_t(word.data) == s.request_checksum;
  s.loaded = checksum_matches && word.last;
  close_request(s, checksum_matches ? Status::Ok : Status::BadChecksum);
}

// A window begins with its one Receive, so the work that a request can cause is bounded by its length.
HW_INLINE void start_layer(State& s) {
  s.layer = s.next_layer;
  s.fetched = s.layer.ends_window ? LAYER_WORDS : 0;
  const bool receives = s.layer.kind == Kind::Receive;
  s.phase = Phase::Work;
  if (!is_valid(s.layer) || receives != s.first_layer) close_request(s, Status::BadLayer);
  if (receives) start(s.receiver, s.layer);
  start(s.path, s.layer);
  s.path.generator.running = !receives;
  s.first_layer = false;
}

HW_INLINE void finish_layer(State& s) {
  if (s.timed) send_word(s, pack_status_word(s.serial, Status::Ok, s.cycles));
  s.phase = s.fetched == LAYER_WORDS ? Phase::Start : Phase::Fetch;
  if (!s.layer.ends_window) return;
  s.phase = Phase::Seek;
  s.list_word = s.entry;
  if (s.remaining_windows-- == 0) close_request(s, Status::Ok);
}

// The other units' status, from their registers before this clock.
struct UnitStatus {
  uint64_t list_data;
  bool word_accepted, output_free, computing, drained, receiving, fault;
};

HW_INLINE void step_controller(State& s, const UnitStatus& units) {
  const bool underflow = s.request_ended && units.receiving;
  const bool timed_out = s.phase == Phase::Work && (s.work_clocks >> TIME_LIMIT_LOG2 & 1);
  const bool running = is_running(s);
  s.work_clocks += units.output_free && !units.receiving;

  const bool past_list_end = is_fetching(s) && s.list_word > s.last_list_word;
  if (is_fetching(s)) {
    decode_word(s.next_layer, s.fetched, units.list_data);
    s.fetched = (s.fetched + 1) % 8;
    s.list_word++;
  }

  switch (s.phase) {
    case Phase::Idle:
      if (units.word_accepted) open_request(s, s.input_register.data);
      break;
    case Phase::Identity:
      if (!units.output_free) break;
      send_word(s, IDENTITY_WORD);
      s.phase = Phase::Capacity;
      break;
    case Phase::Capacity:
      if (!units.output_free) break;
      send_word(s, CAPACITY_WORD);
      close_request(s, Status::Ok);
      break;
    case Phase::Load:
      if (s.request_ended) close_request(s, Status::TooShort);
      if (units.word_accepted) load_word(s, s.input_register);
      break;
    case Phase::Seek:
      s.first_layer = true;
      s.work_clocks = s.fetched = 0;
      s.phase = Phase::Fetch;
      break;
    case Phase::Fetch:
      if (s.fetched == LAYER_WORDS) s.phase = Phase::Start;
      break;
    case Phase::Start:
      start_layer(s);
      break;
    case Phase::Work:
      // The next layer's first read is two clocks away, and by then the last result is in memory.
      if (units.output_free && (s.layer.ends_window ? units.drained && !units.receiving : !units.computing))
        finish_layer(s);
      break;
    case Phase::Close:
      s.path.generator.running = s.receiver.active = false;
      if (!s.request_ended && s.status == Status::Ok) s.status = Status::TooLong;
      if (!s.request_ended || !units.drained || !units.output_free) break;
      if (s.checksums_pending && s.status == Status::Ok) {
        send_word(s, uint64_t(s.reply_checksum) << 32 | s.request_checksum);
        s.checksums_pending = false;
        break;
      }
      send_word(s, pack_status_word(s.serial, s.status, s.cycles), true);
      s.phase = Phase::Idle;
      break;
  }

  const bool bad_layer = units.fault || past_list_end;
  if (running && (underflow || timed_out || bad_layer))
    close_request(s, bad_layer ? Status::BadLayer : underflow ? Status::TooShort : Status::Timeout);
}

}  // namespace pulsegate
