// What the testbenches share: seeded random values, and checks that say where they failed.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "formats.h"

using namespace pulsegate;

// From `low` to `high`, both included, and the same on every platform.
inline int draw_integer(int low, int high) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return int(low + int64_t((state >> 24) % uint64_t(int64_t(high) - low + 1)));
}

// One in four is at full scale, where arithmetic goes wrong first.
inline int16_t draw_value() {
  if (draw_integer(0, 3) == 0) return draw_integer(0, 1) ? INT16_MAX : INT16_MIN;
  return int16_t(draw_integer(INT16_MIN, INT16_MAX));
}

class Checks {
 public:
  explicit Checks(const char* unit) : unit_(unit) {}

  void expect_equal(const char* name, long index, long long expected, long long actual, long long tolerance = 0) {
    count_++;
    if (llabs(expected - actual) <= tolerance) return;
    std::printf("%s: %s %ld: expected %lld, got %lld\n", unit_, name, index, expected, actual);
    std::exit(1);
  }

  template <class T>
  void expect_equal(const char* name, const std::vector<T>& expected, const std::vector<T>& actual, int tolerance = 0) {
    expect_equal("number of results", 0, expected.size(), actual.size());
    for (size_t i = 0; i < expected.size(); i++) expect_equal(name, i, expected[i], actual[i], tolerance);
  }

  int report_result() const {
    std::printf("%s: %ld values correct\n", unit_, count_);
    return count_ > 0 ? 0 : 1;
  }

 private:
  const char* unit_;
  long count_ = 0;
};
