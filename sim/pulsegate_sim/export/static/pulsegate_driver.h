// The engine's driver, in C99. It needs no library and allocates no memory.
#ifndef PULSEGATE_DRIVER_H
#define PULSEGATE_DRIVER_H
#include <stddef.h>

#include "pulsegate_model.h"

// Supplied by the platform. Sends `request` with TLAST on its final word and, at the same time, receives words up to
// the one with TLAST. Returns their count, or 0 after a timeout or more than `reply_capacity` words.
typedef size_t (*pulsegate_exchange_function)(void* context, const uint64_t* request, size_t request_words,
                                              uint64_t* reply, size_t reply_capacity);

// Initialize the first two members, and the others to zero.
typedef struct {
  pulsegate_exchange_function exchange_words;
  void* context;
  uint32_t cycles;  // of the latest request, counted by the engine
  uint8_t serial;
  uint64_t request[1 + PULSEGATE_INPUT_WORDS];
  uint64_t reply[PULSEGATE_OUTPUT_WORDS + 2];
} pulsegate_engine;

typedef enum {
  PULSEGATE_BAD_REPLY = -3,     // no reply, or one with the wrong length or serial number
  PULSEGATE_CORRUPTED = -2,     // a window's inputs or outputs do not match the engine's checksum
  PULSEGATE_WRONG_ENGINE = -1,  // its version or its lanes differ from those of this export
  PULSEGATE_OK = 0,
  // The engine's own statuses.
  PULSEGATE_UNKNOWN_REQUEST,
  PULSEGATE_TOO_SHORT,
  PULSEGATE_TOO_LONG,
  PULSEGATE_NOT_LOADED,
  PULSEGATE_TOO_BIG,
  PULSEGATE_BAD_CHECKSUM,
  PULSEGATE_BAD_LAYER,
  PULSEGATE_TIMEOUT
} pulsegate_status;

// Call this once after each reset of the engine.
pulsegate_status pulsegate_load_model(pulsegate_engine* engine);

// `outputs` is written only if the result is PULSEGATE_OK.
pulsegate_status pulsegate_run_window(pulsegate_engine* engine, const int16_t inputs[PULSEGATE_INPUT_VALUES],
                                      int16_t outputs[PULSEGATE_OUTPUT_VALUES]);

// Stores a tensor's steps * channels `values` in `inputs`, rounded as in Python. Returns how many were out of range or
// NaN. Unless that is zero, the window's outputs are unreliable.
size_t pulsegate_quantize_input(const pulsegate_tensor* tensor, const float* values,
                                int16_t inputs[PULSEGATE_INPUT_VALUES]);

void pulsegate_dequantize_output(const pulsegate_tensor* tensor, const int16_t outputs[PULSEGATE_OUTPUT_VALUES],
                                 double* values);

#endif
