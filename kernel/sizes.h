// The engine's dimensions. The host reads them with an Info request and assembles each network to fit.
#pragma once
#include "hw.h"

#ifndef PULSEGATE_TAPS
#define PULSEGATE_TAPS 8
#endif
#ifndef PULSEGATE_GROUP
#define PULSEGATE_GROUP 16
#endif

namespace pulsegate {

constexpr int TAPS = PULSEGATE_TAPS;    // inputs multiplied in one clock
constexpr int GROUP = PULSEGATE_GROUP;  // output channels computed in parallel; TAPS * GROUP lanes in all
constexpr int QUAD = 4;                 // values in a stream word, and values rescaled in one clock
constexpr int BEATS = GROUP / QUAD;     // clocks that a group of sums takes to leave the lanes

// The default build uses most of a PYNQ-Z2's block RAM. PULSEGATE_SMALL selects the small one.
#ifdef PULSEGATE_SMALL
constexpr int TENSOR_BITS = 14, WEIGHT_BYTES = 64 * 1024, SCALE_ROWS = 128, LIST_WORDS = 512;
#else
constexpr int TENSOR_BITS = 16, WEIGHT_BYTES = 256 * 1024, SCALE_ROWS = 512, LIST_WORDS = 1024;
#endif

constexpr int TENSOR_VALUES = 1 << TENSOR_BITS;             // int16 inputs and activations
constexpr int ADDRESS_BITS = TENSOR_BITS + 2;               // signed, and padding extends beyond both ends
constexpr int WEIGHT_ROWS = WEIGHT_BYTES / (TAPS * GROUP);  // a row has an int8 weight for each lane
constexpr int TIME_LIMIT_LOG2 = 20;                         // clocks of work after which a window times out

static_assert(TAPS == 4 || TAPS == 8, "a quad must fit the tensor memory's banks, and a tap's delay the tag line");
static_assert(GROUP == 8 || GROUP == 16, "a tap's weights must be one or two stream words");
static_assert(TENSOR_BITS <= 16, "the layer list has 16-bit bounds and 18-bit jumps");
static_assert(WEIGHT_BYTES <= 8 << 16, "a Load request counts each section's words in 16 bits");

}  // namespace pulsegate
