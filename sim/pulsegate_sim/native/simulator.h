// The C interface of every simulator of the kernel. cffi reads this file too, so it holds declarations only.

typedef struct {
  uint64_t reply_data;
  uint8_t reply_valid, reply_last, request_ready;
} PortValues;

typedef struct {
  const uint64_t* request;
  uint32_t request_words;
  uint8_t request_ends;  // whether its final word carries TLAST
  uint64_t* reply;
  uint32_t reply_capacity;
  uint32_t timeout_clocks;  // clocks without a word moving either way, after which the transfer stops

  const uint8_t* stalls;  // repeats, one for each clock: 1 delays the request, 2 the reply
  uint32_t stall_clocks;
  PortValues* trace;  // the engine's outputs in each clock, up to trace_capacity
  uint32_t trace_capacity;

  uint32_t sent, received;
  uint8_t reply_ended;
  uint64_t clocks;
  uint32_t idle_clocks;  // since a word moved
  uint8_t offered;       // whether the next word is already on the request stream
} Transfer;

void* pulsegate_open(void);
void pulsegate_close(void* simulator);
void pulsegate_reset(void* simulator);
void pulsegate_transfer(void* simulator, Transfer* transfer);
