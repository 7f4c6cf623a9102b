// The words of the stream protocol. docs/engine.md describes it; host/pulsegate/engine/protocol.py is the host's side.
#pragma once
#include "formats.h"

namespace pulsegate {

constexpr uint16_t VERSION = 2;

// Field 0 of a request's first word has one of these in its high byte, and in its low byte a serial number that the
// status word echoes. The other fields are listed beside each.
constexpr uint8_t INFO_REQUEST = 0xC9;
constexpr uint8_t LOAD_REQUEST = 0xCC;  // last word of the layer list, of the scales, of the weights
constexpr uint8_t RUN_REQUEST = 0xD2;   // first word of the program, last window, whether to time each layer

enum class Status : uint8_t {
  Ok, UnknownRequest, TooShort, TooLong, NotLoaded, TooBig, BadChecksum, BadLayer, Timeout
};

constexpr uint8_t STATUS_MARK = 0xD3;

constexpr uint64_t pack_word(uint64_t a, uint64_t b, uint64_t c, uint64_t d) { return a | b << 16 | c << 32 | d << 48; }

constexpr uint64_t IDENTITY_WORD = pack_word(VERSION, TAPS, GROUP, TIME_LIMIT_LOG2);
constexpr uint64_t CAPACITY_WORD = pack_word(TENSOR_VALUES / QUAD, WEIGHT_ROWS, SCALE_ROWS, LIST_WORDS);

HW_INLINE uint64_t pack_status_word(uint8_t serial, Status status, uint32_t cycles) {
  return pack_word(STATUS_MARK << 8 | serial, uint8_t(status), uint16_t(cycles), cycles >> 16);
}

// One step of a reduction modulo x^31 + x^3 + 1, a primitive polynomial whose three terms cost little logic.
HW_INLINE uint64_t fold_checksum(uint64_t bits) { return (bits & 0x7FFFFFFF) ^ bits >> 31 ^ bits >> 31 << 3; }

// A CRC-31: (checksum * x^64 + word) modulo that polynomial, where x^64 is x^8 + x^2.
HW_INLINE uint32_t update_checksum(uint32_t checksum, uint64_t word) {
  const uint64_t previous = checksum & 0x7FFFFFFF;
  return uint32_t(fold_checksum(fold_checksum(previous << 8 ^ previous << 2 ^ word)));
}

// One transfer on an AXI-Stream.
struct Beat {
  uint64_t data;
  bool valid, last;
};

}  // namespace pulsegate
