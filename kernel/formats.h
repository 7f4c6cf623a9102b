// Rounding and saturation, written once. The formats are listed in host/pulsegate/engine/formats.py.
#pragma once
#include "sizes.h"

namespace pulsegate {

constexpr int SHIFT_MIN = 11;
constexpr int MULTIPLIER_BITS = 12;
constexpr int UNIT_BITS = 15;  // sigmoid and tanh return fractions of 2^15
constexpr int CELL_BITS = 24;

template <class T>
struct Quad {
  T lane[QUAD];
};

// Divides by 2^bits. Ties round up.
template <class T>
HW_INLINE T round_shift(T value, int bits) {
  return (value + (T(1) << bits >> 1)) >> bits;
}

// The low bits of a value, as a signed number.
template <int Bits, class T>
HW_INLINE int32_t sign_extend(T value) {
  return int32_t(uint32_t(value) << (32 - Bits)) >> (32 - Bits);
}

template <int Bits, class T>
HW_INLINE int32_t saturate(T value) {
  constexpr int32_t MAX_VALUE = (1 << (Bits - 1)) - 1;
  // The value fits if its upper bits are all equal. That needs no carry chain, which a comparison would.
  const bool fits = ((value ^ (value >> 1)) >> (Bits - 1)) == 0;
  return fits ? sign_extend<Bits>(value) : value < 0 ? ~MAX_VALUE : MAX_VALUE;
}

// The host proves that its sums fit. A layer list from elsewhere wraps, alike in C++ and in hardware.
HW_INLINE int32_t wrapping_add(int32_t a, int32_t b) { return int32_t(uint32_t(a) + uint32_t(b)); }

// An address in tensor memory, or a distance between two. Arithmetic on it wraps in ADDRESS_BITS.
using Address = int32_t;
HW_INLINE Address wrap_address(int32_t address) { return sign_extend<ADDRESS_BITS>(address); }

// The 16-bit field `index` of a stream word, counted from the low end.
HW_INLINE uint16_t get_field(uint64_t word, int index) { return uint16_t(word >> (16 * index)); }

}  // namespace pulsegate
