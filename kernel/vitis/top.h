// The engine as a Vitis HLS top function.
#pragma once
#include <ap_axi_sdata.h>
#include <hls_stream.h>

// The vendor's own packet type. With any other struct, Vitis packs `last` into TDATA and the DMA never sees TLAST.
using Packet = ap_axiu<64, 0, 0, 0>;

// One call reads one request and writes its reply.
void pulsegate_engine(hls::stream<Packet>& s_axis, hls::stream<Packet>& m_axis);
