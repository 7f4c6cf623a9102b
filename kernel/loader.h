// The loader: writes a Load request's three sections to their memories.
#pragma once
#include "datapath.h"

namespace pulsegate {

enum class Section : uint8_t { None, List, Scales, Weights, Checksum };

constexpr int SCALE_ROW_WORDS = ScaleMemory::PARTS;

struct Loader {
  // A register of its own, because the memories are spread over the whole device.
  struct {
    uint64_t word;
    uint16_t index;
    Section section;
  } store;
  uint16_t last_index[3];  // of this section and those after it
  uint16_t index;
  Section section;
};

HW_INLINE bool load_fits(uint64_t header) {
  return get_field(header, 1) < LIST_WORDS && get_field(header, 2) < SCALE_ROWS * SCALE_ROW_WORDS &&
         get_field(header, 3) < WEIGHT_ROWS * WEIGHT_ROW_WORDS;
}

HW_INLINE void start(Loader& loader, uint64_t header) {
  UNROLL for (int i = 0; i < 3; i++) loader.last_index[i] = get_field(header, i + 1);
  loader.section = Section::List;
  loader.index = 0;
}

HW_INLINE void accept_word(Loader& loader, uint64_t word) {
  loader.store.word = word;
  loader.store.index = loader.index;
  loader.store.section = loader.section;
  if (loader.index++ != loader.last_index[0]) return;
  loader.index = 0;
  loader.section = Section(uint8_t(loader.section) + 1);
  UNROLL for (int i = 0; i < 2; i++) loader.last_index[i] = loader.last_index[i + 1];
}

// Writes the word that was taken in the previous clock.
HW_INLINE void step(Loader& loader, Memories& memories) {
  const Section section = loader.store.section;
  if (section == Section::None) return;
  const uint64_t word = loader.store.word;
  const uint16_t index = loader.store.index;
  memories.list.write(section == Section::List, index, word);
  memories.scales.write(section == Section::Scales, index / SCALE_ROW_WORDS, word, index % SCALE_ROW_WORDS);
  memories.weights.write(section == Section::Weights, index, word);
  loader.store.section = Section::None;
}

}  // namespace pulsegate
