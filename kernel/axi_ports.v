// Gives the translated engine the port names and attributes by which tools recognize two AXI-Streams.
module pulsegate_engine (
  (* X_INTERFACE_INFO = "xilinx.com:signal:clock:1.0 aclk CLK" *)
  (* X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF s_axis:m_axis, ASSOCIATED_RESET aresetn" *)
  input wire aclk,
  (* X_INTERFACE_INFO = "xilinx.com:signal:reset:1.0 aresetn RST" *)
  (* X_INTERFACE_PARAMETER = "POLARITY ACTIVE_LOW" *)
  input wire aresetn,
  input wire [63:0] s_axis_tdata,
  input wire s_axis_tvalid,
  output wire s_axis_tready,
  input wire s_axis_tlast,
  output wire [63:0] m_axis_tdata,
  output wire [7:0] m_axis_tkeep,
  output wire m_axis_tvalid,
  input wire m_axis_tready,
  output wire m_axis_tlast
);
  assign m_axis_tkeep = 8'hff;

  pulsegate_core core (
    .clock(aclk),
    .in_reset(!aresetn),
    .in_request_data(s_axis_tdata),
    .in_request_valid(s_axis_tvalid),
    .in_request_last(s_axis_tlast),
    .out_request_ready(s_axis_tready),
    .out_reply_data(m_axis_tdata),
    .out_reply_valid(m_axis_tvalid),
    .out_reply_last(m_axis_tlast),
    .in_reply_ready(m_axis_tready)
  );
endmodule
