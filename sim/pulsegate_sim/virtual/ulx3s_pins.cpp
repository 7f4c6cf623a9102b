// Drives the ULX3S top level at its pins: the host's UART, with a bit rate of its own, and the reset button.
#include <cstdint>

#include "Vulx3s_top.h"

namespace {

struct Board {
  VerilatedContext context;
  Vulx3s_top top{&context};
  double clocks_per_bit = 0;  // of the host's UART, in both directions
  double send_timer = 0, receive_timer = 0;
  int received_bits = -1;  // -1 between bytes
  uint32_t receive_register = 0;
  uint8_t* output = nullptr;
  uint32_t output_count = 0;

  void run_clock() {
    top.clock_25mhz = 0;  // the PLL's model passes this pin through, so each call is one clock of the engine
    top.eval();
    top.clock_25mhz = 1;
    top.eval();
    sample_tx();
  }

  // Samples each bit at its center. A byte with a framing error is dropped.
  void sample_tx() {
    if (received_bits < 0) {
      if (top.uart_tx) return;
      received_bits = receive_register = 0;
      receive_timer = clocks_per_bit / 2;
    } else if (--receive_timer <= 0) {
      receive_timer += clocks_per_bit;
      receive_register |= uint32_t(top.uart_tx) << received_bits++;
      if (received_bits < 10) return;
      if ((receive_register & 0x201) == 0x200) output[output_count++] = uint8_t(receive_register >> 1);
      received_bits = -1;
    }
  }

  void send_byte(uint8_t byte) {
    const uint32_t bits = 0x200 | byte << 1;
    for (int index = 0; index < 10; index++) {
      top.uart_rx = bits >> index & 1;
      for (send_timer += clocks_per_bit; send_timer > 0; send_timer--) run_clock();
    }
  }
};

}  // namespace

extern "C" {

void* ulx3s_open() {
  Board* board = new Board();
  board->top.uart_rx = 1;
  return board;
}

void ulx3s_close(void* board) { delete static_cast<Board*>(board); }

// Sends the bytes back to back, then leaves the line idle. Returns how many bytes were received into `output`.
uint32_t ulx3s_run(void* handle, double clocks_per_bit, bool is_reset_pressed, const uint8_t* input,
                   uint32_t input_count, uint32_t idle_clocks, uint8_t* output) {
  Board& board = *static_cast<Board*>(handle);
  board.clocks_per_bit = clocks_per_bit;
  board.top.reset_button = is_reset_pressed;
  board.output = output;
  board.output_count = 0;
  for (uint32_t index = 0; index < input_count; index++) board.send_byte(input[index]);
  while (idle_clocks--) board.run_clock();
  return board.output_count;
}
}
