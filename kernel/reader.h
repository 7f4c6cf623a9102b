// The reader: brings a chunk of an operand out of tensor memory, with zeros wherever it lies outside the operand.
// Stages: fetch, latch, then put in order and mask. A bubble's chunk is all zeros.
#pragma once
#include "layer.h"
#include "tag.h"
#include "tensor_memory.h"

namespace pulsegate {

struct Reader {
  Chunk chunk;
  struct {
    Chunk values;
    uint16_t address;
    uint16_t lane_mask;  // a bit for each lane
  } latch;
  struct {
    uint16_t address;
    Address first_lane, last_lane;  // of the operand; either may lie outside the chunk
  } fetch;
  TagLine<3> tags;
};

constexpr uint16_t LANE_BIT[] = {1, 2, 4, 8, 16, 32, 64, 128};

HW_INLINE uint8_t mask_lanes_from(Address lane) {
  return lane < 0 ? 0xff : lane >= 8 ? 0 : uint8_t(0xff << (lane & 7));
}

HW_INLINE uint8_t mask_lanes_to(Address lane) { return lane < 0 ? 0 : lane >= 8 ? 0xff : uint8_t(0xff >> (~lane & 7)); }

HW_INLINE void step(Reader& reader, TensorMemory& memory, Tag tag, Address address, const Operand& operand) {
  const Chunk ordered = TensorMemory::align_chunk(reader.latch.values, reader.latch.address);
  const uint16_t lane_mask = reader.latch.lane_mask;
  LANES for (int i = 0; i < TAPS; i++)
    reader.chunk.lane[i] = int16_t(ordered.lane[i] & -((lane_mask & LANE_BIT[i]) != 0));

  const bool valid = reader.tags.at(0) & VALID;
  reader.latch.values = memory.data();
  reader.latch.address = reader.fetch.address;
  reader.latch.lane_mask = valid ? mask_lanes_from(reader.fetch.first_lane) & mask_lanes_to(reader.fetch.last_lane) : 0;

  memory.read(uint16_t(address));
  reader.fetch.address = uint16_t(address);
  reader.fetch.first_lane = wrap_address(operand.first - address);
  reader.fetch.last_lane = wrap_address(operand.last - address);
  reader.tags.push(tag);
}

}  // namespace pulsegate
