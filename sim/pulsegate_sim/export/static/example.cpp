// Runs the C driver against the Verilog in Verilator. Only exchange_words() is specific to that platform.
//
// It checks the golden vectors. Given a file of float32 windows, each with the tensors of pulsegate_inputs in order,
// it then prints a line of real outputs for each.
#include <cstdio>

#include "Vpulsegate_engine.h"

extern "C" {
#include "pulsegate_driver.h"
}
#include "golden.h"

static const long TIMEOUT_CLOCKS = 1L << 22;

static void step_clock(Vpulsegate_engine& core) {
  for (int level : {1, 0}) {
    core.aclk = level;
    core.eval();
  }
}

static size_t exchange_words(void* context, const uint64_t* request, size_t request_words, uint64_t* reply,
                             size_t reply_capacity) {
  Vpulsegate_engine& core = *static_cast<Vpulsegate_engine*>(context);
  size_t sent = 0, received = 0;
  for (long clock = 0; clock < TIMEOUT_CLOCKS && received < reply_capacity; clock++) {
    core.s_axis_tvalid = sent < request_words;
    core.s_axis_tdata = core.s_axis_tvalid ? request[sent] : 0;
    core.s_axis_tlast = sent + 1 == request_words;
    core.m_axis_tready = 1;
    core.eval();
    sent += core.s_axis_tvalid && core.s_axis_tready;
    if (core.m_axis_tvalid) reply[received++] = core.m_axis_tdata;
    const bool reply_ended = core.m_axis_tvalid && core.m_axis_tlast;
    step_clock(core);
    if (reply_ended) return received;
  }
  return 0;
}

static bool check_status(pulsegate_status status) {
  if (status != PULSEGATE_OK) std::fprintf(stderr, "FAIL: expected status 0, got %d\n", status);
  return status == PULSEGATE_OK;
}

static bool check_golden_vectors(pulsegate_engine& engine) {
  static int16_t outputs[PULSEGATE_OUTPUT_VALUES];
  for (int window = 0; window < PULSEGATE_GOLDEN_WINDOWS; window++) {
    const int16_t* inputs = pulsegate_golden_inputs + window * PULSEGATE_INPUT_VALUES;
    const int16_t* expected = pulsegate_golden_outputs + window * PULSEGATE_OUTPUT_VALUES;
    if (!check_status(pulsegate_run_window(&engine, inputs, outputs))) return false;
    for (int i = 0; i < PULSEGATE_OUTPUT_VALUES; i++) {
      if (outputs[i] == expected[i]) continue;
      std::fprintf(stderr, "FAIL: window %d, value %d: expected %d, got %d\n", window, i, expected[i], outputs[i]);
      return false;
    }
  }
  std::fprintf(stderr, "PASS: %d golden windows, %u cycles each\n", PULSEGATE_GOLDEN_WINDOWS, unsigned(engine.cycles));
  return true;
}

static bool run_windows(pulsegate_engine& engine, std::FILE* file) {
  static int16_t inputs[PULSEGATE_INPUT_VALUES], outputs[PULSEGATE_OUTPUT_VALUES];
  static float real_inputs[PULSEGATE_INPUT_VALUES];
  static double real_outputs[PULSEGATE_OUTPUT_VALUES];
  for (int next; (next = std::fgetc(file)) != EOF && std::ungetc(next, file) != EOF;) {
    for (const pulsegate_tensor& tensor : pulsegate_inputs) {
      const size_t count = tensor.steps * tensor.channels;
      if (std::fread(real_inputs, sizeof(float), count, file) != count) {
        std::fprintf(stderr, "FAIL: the file ends within the %zu values of %s\n", count, tensor.name);
        return false;
      }
      if (const size_t clipped_count = pulsegate_quantize_input(&tensor, real_inputs, inputs))
        std::fprintf(stderr, "warning: %zu values of %s saturate\n", clipped_count, tensor.name);
    }
    if (!check_status(pulsegate_run_window(&engine, inputs, outputs))) return false;
    for (const pulsegate_tensor& tensor : pulsegate_outputs) {
      pulsegate_dequantize_output(&tensor, outputs, real_outputs);
      for (size_t i = 0; i < tensor.steps * tensor.channels; i++) std::printf("%.17g ", real_outputs[i]);
    }
    std::printf("\n");
  }
  return true;
}

int main(int argument_count, char** arguments) {
  Vpulsegate_engine core;
  core.aclk = core.aresetn = 0;
  core.eval();
  step_clock(core);
  core.aresetn = 1;

  static pulsegate_engine engine;
  engine.exchange_words = exchange_words;
  engine.context = &core;
  if (!check_status(pulsegate_load_model(&engine)) || !check_golden_vectors(engine)) return 1;
  if (argument_count < 2) return 0;
  std::FILE* file = std::fopen(arguments[1], "rb");
  if (!file) std::perror(arguments[1]);
  return file && run_windows(engine, file) ? 0 : 1;
}
