// The engine on a ULX3S. The macros come from host/pulsegate/engine/backends/serial/design.py.
//
//   uart_rx -> receiver -> decoder -> request FIFO -> engine -> reply FIFO -> encoder -> transmitter -> uart_tx
module ulx3s_top (
  input wire clock_25mhz,
  input wire reset_button,
  input wire uart_rx,
  output wire uart_tx,
  output wire ready_led,
  output wire [1:0] esp32_straps
);
  // The ESP32 can reconfigure the FPGA. With its enable and GPIO0 pins high, it boots normally and does not.
  assign esp32_straps = 2'b11;

  wire clock, is_pll_locked;
  pll pll (.clkin(clock_25mhz), .clkout0(clock), .locked(is_pll_locked));

  // Synchronizes both asynchronous causes of a reset. Flip-flops are zero after configuration, so it starts in reset.
  reg [2:0] run_history = 0;
  reg reset = 1;
  always @(posedge clock) begin
    run_history <= {run_history[1:0], is_pll_locked && !reset_button};
    reset <= !run_history[2];
  end
  assign ready_led = run_history[2];

  wire [7:0] rx_data, tx_data;
  wire rx_valid, tx_valid, tx_ready;
  uart_receiver #(`CLOCKS_PER_BIT) receiver (
    .clock(clock), .reset(reset), .rx(uart_rx), .data(rx_data), .valid(rx_valid)
  );
  uart_transmitter #(`CLOCKS_PER_BIT) transmitter (
    .clock(clock), .reset(reset), .data(tx_data), .valid(tx_valid), .ready(tx_ready), .tx(uart_tx)
  );

  // Bit 64 of each of these four streams is TLAST.
  wire [64:0] decoded, request, reply, encoded;
  wire decoded_valid, request_valid, reply_valid, encoded_valid;
  wire decoded_ready, request_ready, reply_ready, encoded_ready;
  wire frame_error;

  // An invalid frame resets the engine, which unloads the model, and discards both FIFOs.
  reg engine_reset = 1, is_aborting = 0;
  always @(posedge clock) {engine_reset, is_aborting} <= {reset || frame_error, frame_error};

  // A request waits in the FIFO until its CRC is verified, so the engine's cycle count excludes the line's time.
  // Only a load or a single window can fill the FIFO, and the engine consumes those faster than the line delivers them.
  reg is_forwarding;
  always @(posedge clock) begin
    if (engine_reset || is_forwarding && request_valid && request_ready && request[64]) is_forwarding <= 0;
    if (!engine_reset && (decoded_valid && decoded[64] || !decoded_ready)) is_forwarding <= 1;
  end

  frame_decoder decoder (
    .clock(clock), .reset(reset), .byte_data(rx_data), .byte_valid(rx_valid), .frame_error(frame_error),
    .word_data(decoded[63:0]), .word_last(decoded[64]), .word_valid(decoded_valid), .word_ready(decoded_ready)
  );
  stream_fifo #(`FIFO_WORDS) request_fifo (
    .clock(clock), .reset(engine_reset),
    .in_data(decoded), .in_valid(decoded_valid), .in_ready(decoded_ready),
    .out_data(request), .out_valid(request_valid), .out_ready(request_ready && is_forwarding)
  );
  // It stays a module in the netlist, so that the self-test can bypass the line's 1,600 clocks a word.
  (* keep_hierarchy *)
  pulsegate_engine engine (
    .aclk(clock), .aresetn(!engine_reset),
    .s_axis_tdata(request[63:0]), .s_axis_tlast(request[64]),
    .s_axis_tvalid(request_valid && is_forwarding), .s_axis_tready(request_ready),
    .m_axis_tdata(reply[63:0]), .m_axis_tlast(reply[64]), .m_axis_tkeep(),
    .m_axis_tvalid(reply_valid), .m_axis_tready(reply_ready)
  );
  stream_fifo reply_fifo (
    .clock(clock), .reset(engine_reset),
    .in_data(reply), .in_valid(reply_valid), .in_ready(reply_ready),
    .out_data(encoded), .out_valid(encoded_valid), .out_ready(encoded_ready)
  );
  frame_encoder encoder (
    .clock(clock), .reset(reset), .abort(is_aborting),
    .word_data(encoded[63:0]), .word_last(encoded[64]), .word_valid(encoded_valid), .word_ready(encoded_ready),
    .byte_data(tx_data), .byte_valid(tx_valid), .byte_ready(tx_ready)
  );
endmodule
