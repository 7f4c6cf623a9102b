// A minimal stub for the vendor's header. It is stricter: it has no implicit conversion to an integer.
#pragma once
#include <stdint.h>

template <int Bits>
class ap_uint {
  static_assert(Bits >= 1 && Bits <= 64, "the stub holds up to 64 bits");
  uint64_t value;

 public:
  ap_uint() = default;
  ap_uint(uint64_t from) : value(from & ~uint64_t(0) >> (64 - Bits)) {}
  uint64_t to_uint64() const { return value; }
  bool to_bool() const { return value != 0; }
};
