// A UART with 8 data bits, no parity and 1 stop bit.

module uart_receiver #(
  parameter CLOCKS_PER_BIT = 20
) (
  input wire clock,
  input wire reset,
  input wire rx,
  output reg [7:0] data,
  output reg valid  // for one clock. A byte whose stop bit is low is dropped, which fails its frame's CRC.
);
  reg [2:0] rx_history;  // two flip-flops against metastability, and one to detect the falling edge
  reg [$clog2(CLOCKS_PER_BIT)-1:0] timer;
  reg [3:0] remaining_bits;
  wire level = rx_history[1];

  always @(posedge clock) begin
    rx_history <= {rx_history[1:0], rx};
    valid <= 0;
    if (remaining_bits == 0) begin
      timer <= CLOCKS_PER_BIT / 2 - 1;  // every bit is sampled at its center
      if (rx_history[2] && !level) remaining_bits <= 10;
    end else if (timer != 0) begin
      timer <= timer - 1;
    end else begin
      timer <= CLOCKS_PER_BIT - 1;
      remaining_bits <= remaining_bits == 10 && level ? 0 : remaining_bits - 1;  // a high start bit was a glitch
      if (remaining_bits == 1) valid <= level;
      else data <= {level, data[7:1]};
    end
    if (reset) remaining_bits <= 0;
  end
endmodule

module uart_transmitter #(
  parameter CLOCKS_PER_BIT = 20
) (
  input wire clock,
  input wire reset,
  input wire [7:0] data,
  input wire valid,
  output wire ready,
  output wire tx
);
  reg [8:0] inverted_bits = 0;  // so that the line is idle (high) from configuration on, before the PLL has locked
  reg [$clog2(CLOCKS_PER_BIT)-1:0] timer;
  reg [3:0] remaining_bits;
  assign ready = remaining_bits == 0;
  assign tx = !inverted_bits[0];

  always @(posedge clock) begin
    if (ready) begin
      timer <= CLOCKS_PER_BIT - 1;
      if (valid) {remaining_bits, inverted_bits} <= {4'd10, ~data, 1'b1};
    end else if (timer != 0) begin
      timer <= timer - 1;
    end else begin
      timer <= CLOCKS_PER_BIT - 1;
      remaining_bits <= remaining_bits - 1;
      inverted_bits <= inverted_bits >> 1;
    end
    if (reset) {remaining_bits, inverted_bits} <= 0;
  end
endmodule
