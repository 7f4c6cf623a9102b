// The whole engine under random layer lists, requests of the wrong length, stalls and resets. Whatever it is sent,
// it must read to the request's end, then end one reply, and have no undefined behavior on the way.
#include "testbench.h"
#include "engine.h"

using Words = std::vector<uint64_t>;

static State state;
static Memories memories;
static Checks checks("engine");

static Status send_request(const Words& request, Words* reply = nullptr) {
  size_t sent = 0;
  for (long clock = 0; clock < 1L << (TIME_LIMIT_LOG2 + 3); clock++) {
    const bool offered = sent < request.size() && draw_integer(0, 3), ready = draw_integer(0, 3);
    const Beat beat{offered ? request[sent] : 0, offered, sent + 1 == request.size()};
    const Outputs out = step(state, memories, Inputs{beat, ready, false});
    sent += offered && out.request_ready;
    if (!(ready && out.reply.valid)) continue;
    if (reply) reply->push_back(out.reply.data);
    if (!out.reply.last) continue;
    checks.expect_equal("words read before the reply ended", 0, request.size(), sent);
    checks.expect_equal("status mark and serial number", 0, STATUS_MARK << 8 | uint8_t(request[0]),
                        get_field(out.reply.data, 0));
    return Status(get_field(out.reply.data, 1));
  }
  checks.expect_equal("replies", 0, 1, 0);
  return Status::Ok;
}

static void load_list(const Words& list) {
  Words request{pack_word(LOAD_REQUEST << 8 | draw_integer(0, 255), list.size() - 1, 7, 63)};
  request.insert(request.end(), list.begin(), list.end());
  for (int i = 0; i < 8 + 64; i++) request.push_back(uint64_t(draw_integer(0, INT32_MAX)) * 0x9E3779B97F4A7C15u);
  uint32_t checksum = 0;
  for (size_t i = 1; i < request.size(); i++) checksum = update_checksum(checksum, request[i]);
  request.push_back(checksum);
  checks.expect_equal("status of a load", 0, int(Status::Ok), int(send_request(request)));
}

static void append_layer(Words& list, Kind kind, bool ends_window, int last_position, uint64_t bounds = 0) {
  const uint64_t head = pack_word(int(kind) | ends_window << 7, 0, last_position, 0);
  list.insert(list.end(), {head, bounds, 0, pack_word(0, QUAD, 0, 0), 0, 0});
}

static void append_random_layer(Words& list, bool ends_window) {
  const auto address = [] { return uint16_t(draw_integer(0, 30) ? draw_integer(0, 99) : draw_integer(0, 65535)); };
  const int flags = draw_integer(2, 9) | (draw_integer(0, 65535) & 0xff70) | ends_window << 7;
  list.push_back(pack_word(flags, draw_integer(0, 40), draw_integer(0, 4), address()));
  for (int i = 0; i < 2; i++) list.push_back(pack_word(address(), address(), address(), draw_integer(3, 5)));
  list.push_back(pack_word(address(), address(), address(), address()));
  list.push_back(pack_word(draw_integer(0, 1) * draw_integer(0, 2), address(), draw_integer(0, 9) * 56,
                           draw_integer(0, 1) * address()));
  list.push_back(pack_word(uint16_t(draw_value()), uint16_t(draw_value()), address(), address()));
}

static void check_echo() {
  Words list, reply;
  append_layer(list, Kind::Receive, false, 1);
  append_layer(list, Kind::Send, true, 1, pack_word(0, 0, 7, 0));
  load_list(list);
  checks.expect_equal("status of an echo", 0, int(Status::Ok),
                      int(send_request({pack_word(RUN_REQUEST << 8, 0, 0, 0), 11, 22}, &reply)));
  reply.pop_back();
  const uint64_t checksum = 11 << 8 ^ 11 << 2 ^ 22;
  checks.expect_equal("echoed word", Words{11, 22, checksum << 32 | checksum}, reply);
}

int main() {
  for (int trial = 0; trial < 60; trial++) {
    Words list;
    append_layer(list, Kind::Receive, false, 19);
    for (int remaining = draw_integer(1, 3); remaining--;) append_random_layer(list, remaining == 0);
    load_list(list);
    Words request(draw_integer(0, 3) ? 21 : draw_integer(1, 40), 0x80007FFF80017FFEu);
    request[0] = pack_word(RUN_REQUEST << 8 | trial, 0, 0, draw_integer(0, 1));
    send_request(request);

    for (size_t i = 0; i < size_t(draw_integer(0, 90)); i++)
      step(state, memories, Inputs{Beat{request[i % request.size()], true, false}, true, false});
    step(state, memories, Inputs{Beat{}, false, true});
    check_echo();
  }
  return checks.report_result();
}
