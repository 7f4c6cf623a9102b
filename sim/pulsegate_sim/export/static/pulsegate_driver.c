#include "pulsegate_driver.h"

enum { INFO_REQUEST = 0xC9, RUN_REQUEST = 0xD2, STATUS_MARK = 0xD3 };

static uint64_t fold_checksum(uint64_t bits) { return (bits & 0x7FFFFFFF) ^ (bits >> 31) ^ (bits >> 31 << 3); }

// A CRC-31 with the polynomial x^31 + x^3 + 1.
static uint64_t compute_checksum(const uint64_t* words, size_t word_count) {
  uint64_t checksum = 0;
  for (size_t i = 0; i < word_count; i++)
    checksum = fold_checksum(fold_checksum((checksum << 8) ^ (checksum << 2) ^ words[i]));
  return checksum;
}

static pulsegate_status send_request(pulsegate_engine* engine, const uint64_t* request, size_t request_words,
                                     size_t reply_words) {
  const size_t count = engine->exchange_words(engine->context, request, request_words, engine->reply, reply_words);
  if (count == 0 || count > reply_words) return PULSEGATE_BAD_REPLY;
  const uint64_t status_word = engine->reply[count - 1];
  const uint64_t status = (status_word >> 16) & 0xFFFF, mark = ((uint64_t)STATUS_MARK << 8) | (request[0] & 0xFF);
  if ((status_word & 0xFFFF) != mark || status > PULSEGATE_TIMEOUT) return PULSEGATE_BAD_REPLY;
  engine->cycles = (uint32_t)(status_word >> 32);
  return status == PULSEGATE_OK && count != reply_words ? PULSEGATE_BAD_REPLY : (pulsegate_status)status;
}

pulsegate_status pulsegate_load_model(pulsegate_engine* engine) {
  engine->request[0] = ((uint64_t)INFO_REQUEST << 8) | ++engine->serial;
  const pulsegate_status status = send_request(engine, engine->request, 1, 3);
  if (status != PULSEGATE_OK) return status;
  const uint64_t identity = ((uint64_t)PULSEGATE_GROUP << 32) | ((uint64_t)PULSEGATE_TAPS << 16) | PULSEGATE_VERSION;
  if ((engine->reply[0] & 0xFFFFFFFFFFFFu) != identity) return PULSEGATE_WRONG_ENGINE;
  return send_request(engine, pulsegate_load_stream, PULSEGATE_LOAD_WORDS, 1);
}

pulsegate_status pulsegate_run_window(pulsegate_engine* engine, const int16_t inputs[PULSEGATE_INPUT_VALUES],
                                      int16_t outputs[PULSEGATE_OUTPUT_VALUES]) {
  uint64_t* words = engine->request + 1;
  engine->request[0] = ((uint64_t)RUN_REQUEST << 8) | ++engine->serial;
  for (size_t i = 0; i < PULSEGATE_INPUT_WORDS; i++) {
    words[i] = 0;
    for (size_t lane = 0; lane < 4; lane++) words[i] |= (uint64_t)(uint16_t)inputs[4 * i + lane] << (16 * lane);
  }

  const pulsegate_status status =
      send_request(engine, engine->request, 1 + PULSEGATE_INPUT_WORDS, PULSEGATE_OUTPUT_WORDS + 2);
  if (status != PULSEGATE_OK) return status;
  const uint64_t checksums =
      (compute_checksum(engine->reply, PULSEGATE_OUTPUT_WORDS) << 32) | compute_checksum(words, PULSEGATE_INPUT_WORDS);
  if (engine->reply[PULSEGATE_OUTPUT_WORDS] != checksums) return PULSEGATE_CORRUPTED;

  for (size_t i = 0; i < PULSEGATE_OUTPUT_VALUES; i++) outputs[i] = (int16_t)(engine->reply[i / 4] >> (16 * (i % 4)));
  return PULSEGATE_OK;
}

size_t pulsegate_quantize_input(const pulsegate_tensor* tensor, const float* values,
                                int16_t inputs[PULSEGATE_INPUT_VALUES]) {
  const float inverse_scale = (float)(1 / tensor->scale);
  size_t clipped_count = 0;
  for (size_t i = 0; i < (size_t)tensor->steps * tensor->channels; i++) {
    // Volatile, so that each result is rounded to float, and none is fused into the next operation.
    const volatile float centered = values[i] - (tensor->offset ? (float)tensor->offset[i % tensor->channels] : 0.0f);
    const volatile float scaled = centered * inverse_scale;
    if (scaled >= INT16_MIN && scaled <= INT16_MAX) {
      // From 2^23 to 2^24 floats are integers, so this addition rounds to the nearest, with ties to even.
      const volatile float rounded = scaled + 0x1.8p23f;
      inputs[tensor->start + i] = (int16_t)(rounded - 0x1.8p23f);
    } else {
      inputs[tensor->start + i] = scaled < 0 ? INT16_MIN : INT16_MAX;
      clipped_count++;
    }
  }
  return clipped_count;
}

void pulsegate_dequantize_output(const pulsegate_tensor* tensor, const int16_t outputs[PULSEGATE_OUTPUT_VALUES],
                                 double* values) {
  for (size_t i = 0; i < (size_t)tensor->steps * tensor->channels; i++)
    values[i] =
        outputs[tensor->start + i] * tensor->scale + (tensor->offset ? tensor->offset[i % tensor->channels] : 0);
}
