// A minimal stub for the vendor's header. Fields start at zero, so one that is never set fails the testbench.
#pragma once
#include "ap_int.h"

template <int Data, int User, int Id, int Destination>
struct ap_axiu {
  static_assert(User == 0 && Id == 0 && Destination == 0, "the block design carries no side channels");
  ap_uint<Data> data = 0;
  ap_uint<Data / 8> keep = 0, strb = 0;
  ap_uint<1> last = 0;
};
