// A 7-series block RAM, for simulating the synthesized netlist, after AMD's memory resources guide (UG473).
// It has the shapes that synthesis gives the engine's memories, and stops the simulation on any other.
module RAMB36E1 (
  input CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, REGCEAREGCE, REGCEB,
  input RSTRAMARSTRAM, RSTRAMB, RSTREGARSTREG, RSTREGB,
  input [15:0] ADDRARDADDR, ADDRBWRADDR,
  input [31:0] DIADI, DIBDI,
  input [3:0] DIPADIP, DIPBDIP, WEA,
  input [7:0] WEBWE,
  output [31:0] DOADO, DOBDO,
  output [3:0] DOPADOP, DOPBDOP
);
  parameter RAM_MODE = "TDP", WRITE_MODE_A = "", WRITE_MODE_B = "", RAM_EXTENSION_A = "", RAM_EXTENSION_B = "";
  parameter READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0, DOA_REG = 0, DOB_REG = 0;

  reg [63:0] data;
  reg [7:0] parity;
  integer i;
  assign {DOBDO, DOADO} = data;
  assign {DOPBDOP, DOPADOP} = parity;

  if (DOA_REG || DOB_REG) begin : registered
    initial $fatal(1, "this model of RAMB36E1 has no output registers");
  end else if (RAM_MODE == "SDP" && READ_WIDTH_A == 72 && WRITE_WIDTH_B == 72) begin : wide
    // Port A reads and port B writes, each across both ports' pins.
    reg [8:0] bytes [0:511][0:7];
    wire [63:0] data_in = {DIBDI, DIADI};
    wire [7:0] parity_in = {DIPBDIP, DIPADIP};
    always @(posedge CLKARDCLK)
      for (i = 0; i < 8; i = i + 1) begin
        if (ENARDEN) {parity[i], data[8 * i +: 8]} <= bytes[ADDRARDADDR[14:6]][i];
        if (ENBWREN && WEBWE[i]) bytes[ADDRBWRADDR[14:6]][i] <= {parity_in[i], data_in[8 * i +: 8]};
      end
  end else if (RAM_MODE == "TDP" && WRITE_WIDTH_A == READ_WIDTH_B && WRITE_WIDTH_A >= 9) begin : byte_wide
    // Port A writes and port B reads.
    localparam BYTES = WRITE_WIDTH_A / 9, LOW = $clog2(8 * BYTES);
    reg [8:0] bytes [0:4096 / BYTES - 1][0:BYTES - 1];
    always @(posedge CLKARDCLK)
      for (i = 0; i < BYTES; i = i + 1) begin
        if (ENBWREN) {parity[4 + i], data[32 + 8 * i +: 8]} <= bytes[ADDRBWRADDR[14:LOW]][i];
        if (ENARDEN && WEA[i]) bytes[ADDRARDADDR[14:LOW]][i] <= {DIPADIP[i], DIADI[8 * i +: 8]};
      end
  end else if (RAM_MODE == "TDP" && WRITE_WIDTH_A == READ_WIDTH_B && WRITE_WIDTH_A > 0) begin : narrow
    // The same with 1, 2 or 4 bits, which have no parity.
    localparam BITS = WRITE_WIDTH_A, LOW = $clog2(BITS);
    reg [BITS - 1:0] rows [0:32768 / BITS - 1];
    always @(posedge CLKARDCLK) begin
      if (ENBWREN) data[32 +: BITS] <= rows[ADDRBWRADDR[14:LOW]];
      if (ENARDEN && WEA[0]) rows[ADDRARDADDR[14:LOW]] <= DIADI[BITS - 1:0];
    end
  end else begin : other
    initial $fatal(1, "this model of RAMB36E1 lacks the shape that the netlist asks for");
  end
endmodule
