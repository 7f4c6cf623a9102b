// Maxima over windows of dot products of every length, back to back and with bubbles, against plain loops.
#include <algorithm>

#include "testbench.h"
#include "dense.h"

static WeightMemory memory;
static int8_t weights[WEIGHT_ROWS][TAPS][GROUP];

struct Read {
  Tag tag;
  Chunk chunk;
  uint16_t row;
};

static void load_random_weights() {
  for (int row = 0; row < WEIGHT_ROWS; row++)
    for (int tap = 0; tap < TAPS; tap++)
      for (int part = 0; part < GROUP / 8; part++) {
        uint64_t word = 0;
        for (int i = 0; i < 8; i++) {
          const int8_t weight = weights[row][tap][part * 8 + i] = int8_t(draw_integer(-127, 127));
          word |= uint64_t(uint8_t(weight)) << 8 * i;
        }
        memory.write(true, row * WEIGHT_ROW_WORDS + tap * TAP_WORDS + part, word);
      }
}

// Appends the reads of one dot product, and returns its sums.
static std::vector<int> append_product(std::vector<Read>& reads, int chunks, Tag end_tag) {
  std::vector<int> sums(GROUP);
  while (chunks--) {
    while (draw_integer(0, 5) == 0) reads.push_back(Read{0, Chunk{}, uint16_t(draw_integer(0, WEIGHT_ROWS - 1))});
    Read read{Tag(chunks ? VALID : VALID | end_tag), Chunk{}, uint16_t(draw_integer(0, WEIGHT_ROWS - 1))};
    for (int tap = 0; tap < TAPS; tap++) {
      read.chunk.lane[tap] = draw_value();
      for (int c = 0; c < GROUP; c++) sums[c] += read.chunk.lane[tap] * weights[read.row][tap][c];
    }
    reads.push_back(read);
  }
  return sums;
}

int main() {
  load_random_weights();
  std::vector<Read> reads;
  std::vector<int> expected, actual;
  for (int window = 0; window < 400; window++) {
    const int size = draw_integer(1, 5), chunks = (BEATS + size - 1) / size + draw_integer(0, 1) * draw_integer(0, 8);
    std::vector<int> maxima(GROUP, INT32_MIN);
    for (int element = 0; element < size; element++) {
      const Tag end_tag = SUM_END | (element == 0 ? WINDOW_START : 0) | (element == size - 1 ? WINDOW_END : 0);
      const std::vector<int> sums = append_product(reads, chunks, end_tag);
      for (int c = 0; c < GROUP; c++) maxima[c] = std::max(maxima[c], sums[c]);
    }
    expected.insert(expected.end(), maxima.begin(), maxima.end());
  }

  Dense dense{};
  dense.sum[3] = 12345;  // as if a layer had been aborted
  start(dense);
  const auto get_read = [&](int clock) { return clock >= 0 && clock < int(reads.size()) ? reads[clock] : Read{}; };
  for (int clock = 0; clock < int(reads.size()) + 3 || is_busy(dense); clock++) {
    const Quad<int32_t> sums = get_output(dense);
    if (dense.has_output) actual.insert(actual.end(), sums.lane, sums.lane + QUAD);
    step(dense, memory, get_read(clock - 3).tag, get_read(clock - 3).chunk, get_read(clock).row);
  }
  Checks checks("dense");
  checks.expect_equal("maximum", expected, actual);
  return checks.report_result();
}
