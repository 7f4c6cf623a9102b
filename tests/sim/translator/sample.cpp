// One of everything that the translator takes. Each result is a port of its own, so no error can hide another.
#include "hw.h"

struct Pair {
  int8_t small;
  int32_t large;
};

struct State {
  uint64_t history;
  int16_t ring[8];
  Pair pairs[3];
  uint8_t bytes[6];
  bool toggle;
};

struct Memories {
  pulsegate::Ram<int8_t, 16, 4> wide;
  pulsegate::Ram<uint16_t, 1, 256> deep;
};

struct Inputs {
  uint64_t a, b;
  uint8_t c;
  bool flag;
};

struct Outputs {
  uint64_t y[28];
};

constexpr int16_t TABLE[] = {3, -1, 4, -1, 5, -9, 2, 6, -32768, 32767};
constexpr uint8_t TEXT[] = {'\\', '"', ',', 0, 255, ';', ']', '!'};
constexpr Pair PAIRS[] = {{-1, 70000}, {2, -3}, {0, 0}, {127, INT32_MIN}};

static HW_INLINE uint32_t take_branches(uint32_t a, uint8_t c, State& s) {
  switch (c % 8) {
    case 0:
    case 5: return a + 1;
    case 1: s.bytes[0]++;  // falls through
    case 2: if (a & 1) return ~a; break;
    case 3: s.pairs[0] = s.pairs[2]; return 9;
  }
  if (a > 99 && (s.toggle || c > 200)) s.toggle = !s.toggle;
  return a >> 3;
}

extern "C" void top(State* __restrict state, Memories* __restrict m, const Inputs* __restrict in,
                    Outputs* __restrict out) {
  State& s = *state;
  const uint64_t a = in->a, b = in->b;
  const uint32_t ua = uint32_t(a), ub = uint32_t(b);
  const int32_t sa = int32_t(a), sb = int32_t(b);
  const int16_t ha = int16_t(a), hb = int16_t(b);
  const uint8_t c = in->c;
  uint64_t* y = out->y;

  *y++ = a + b;
  *y++ = a * b;
  *y++ = uint64_t(int64_t(sa) * hb);
  *y++ = uint64_t(ua) * ub;
  *y++ = uint64_t(int64_t(ha - int8_t(c)));
  *y++ = uint64_t(uint16_t(a)) - uint8_t(b);
  *y++ = (a & b) ^ (~a | 0xF0F0);
  *y++ = a << (c % 64);
  *y++ = a >> (c % 64);
  *y++ = uint64_t(int64_t(sa >> (c % 32)));
  *y++ = ua << (c % 32) | ua >> (-c & 31);
  *y++ = ua >> (c % 32) | ua << (-c & 31);
  *y++ = (a < b) | (sa < sb) << 1 | (ha >= int8_t(c)) << 2 | (uint32_t(int32_t(ha)) > ub) << 3 |
         (ha == hb) << 4 | (ua <= c) << 5 | (int32_t(ua << 13) > int32_t(ub << 13)) << 6 |
         ((ua << 29 | c) <= (ub << 29 | c)) << 7;
  *y++ = uint64_t(int64_t(sa < sb ? sa : sb));
  *y++ = ua > ub ? ua : ub;
  *y++ = uint64_t(ha < 0 ? -ha : ha);
  *y++ = uint64_t(int64_t(TABLE[c % 8 + 2]));
  *y++ = TEXT[c % 8];
  *y++ = uint64_t(int64_t(PAIRS[c % 4].large) + PAIRS[c / 64].small);
  *y++ = take_branches(ua, c, s);

  *y++ = uint64_t(int64_t(s.ring[c % 8]));
  s.ring[a % 8] = hb;
  *y++ = uint64_t(int64_t(s.ring[b % 8]));

  Pair& chosen = in->flag ? s.pairs[1] : s.pairs[2];
  *y++ = uint64_t(int64_t(chosen.large) - s.pairs[0].small);
  chosen = Pair{int8_t(c), sa};

  uint16_t local[4] = {uint16_t(a), uint16_t(b), 7, c};
  local[c % 4] ^= 0x8001;
  *y++ = local[a % 4];

  uint64_t packed = 0;
  __builtin_memcpy(&packed, s.bytes, sizeof s.bytes);
  *y++ = packed;
  __builtin_memmove(s.bytes + 1, s.bytes, 5);
  if (c < 8) __builtin_memset(s.bytes, uint8_t(b), 3);

  int ones = 0;
  UNROLL for (int i = 0; i < 5; i++) if (s.history >> 3 * i & 1) ones += i;
  *y++ = uint64_t(ones) + s.toggle;
  s.history = s.history * 3 + a;

  *y++ = uint64_t(int64_t(m->wide.data(3) * m->wide.data(12)));
  *y++ = m->deep.data();
  m->wide.read(in->flag, ua);
  m->wide.write(c & 1, ub, a, c >> 1 & 1);
  if (c & 4) m->deep.read(true, c);
  else if (c & 8) m->deep.write(a & 1, ub, a >> 8);
}
