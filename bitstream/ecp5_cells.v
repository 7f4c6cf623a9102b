// Models of two ECP5 cells, in the modes that Yosys's dsp_map_18x18.v and brams_map_16kd.v use.
// check_ulx3s.py expands each bus in double brackets to its single-bit ports.

module MULT18X18D (input A[[18]], B[[18]], C[[18]], SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, output P[[36]]);
  wire signed [18:0] a = {SIGNEDA && A17, A[[18]]}, b = {SIGNEDB && B17, B[[18]]};
  wire signed [35:0] product = a * b;
  assign {P[[36]]} = product;
endmodule

// Either port may be the write port, except at a width of 36, where port A writes both halves and port B reads them.
module DP16KD #(
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG",
  parameter RESETMODE = "", ASYNC_RESET_RELEASE = "", CSDECODE_A = "", CSDECODE_B = "", GSR = "",
  parameter CLKAMUX = "CLKA", CLKBMUX = "CLKB", WRITEMODE_A = "", WRITEMODE_B = ""
) (
  input DIA[[18]], ADA[[14]], CEA, OCEA, CLKA, WEA, RSTA, CSA[[3]], output DOA[[18]],
  input DIB[[18]], ADB[[14]], CEB, OCEB, CLKB, WEB, RSTB, CSB[[3]], output DOB[[18]]
);
  localparam WIDTH = DATA_WIDTH_A;
  localparam ADDRESS_SHIFT = WIDTH == 36 ? 5 : WIDTH == 18 ? 4 : WIDTH == 9 ? 3 : WIDTH / 2;
  initial if (DATA_WIDTH_B != WIDTH || REGMODE_A != "NOREG" || REGMODE_B != "NOREG")
    $fatal(1, "unmodelled DP16KD mode");

  reg [WIDTH-1:0] memory [0:(16384 >> ADDRESS_SHIFT) - 1];
  reg [35:0] output_a, output_b;
  wire [13:0] row_a = {ADA[[14]]} >> ADDRESS_SHIFT, row_b = {ADB[[14]]} >> ADDRESS_SHIFT;
  // From a width of 18, the low address bits are write enables for 9 bits each.
  wire [35:0] mask_a = WIDTH < 18 ? ~36'b0 : {{9{ADA3}}, {9{ADA2}}, {9{ADA1}}, {9{ADA0}}};
  wire [17:0] mask_b = WIDTH < 18 ? ~18'b0 : {{9{ADB1}}, {9{ADB0}}};
  wire is_writing_a = CEA && WEA && mask_a[WIDTH-1:0] != 0, is_writing_b = CEB && WEB && mask_b != 0;
  assign {DOB[[18]], DOA[[18]]} = WIDTH == 36 ? output_b : {output_b[17:0], output_a[17:0]};

  // Reading a row while the other port writes it is undefined, so the model returns wrong data.
  always @(posedge CLKA) begin
    if (CEA) output_a <= RSTA ? 0 : memory[row_a] ^ {WIDTH{is_writing_b && row_a == row_b}};
    if (CEB) output_b <= RSTB ? 0 : memory[row_b] ^ {WIDTH{is_writing_a && row_a == row_b}};
    if (is_writing_a) memory[row_a] <= memory[row_a] & ~mask_a | {DIB[[18]], DIA[[18]]} & mask_a;
    if (is_writing_b) memory[row_b] <= memory[row_b] & ~mask_b | {DIB[[18]]} & mask_b;
  end
endmodule
