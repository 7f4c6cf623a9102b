// Replays vectors.txt through the Vitis top, for its C simulation and its co-simulation.
// The file has a line of hexadecimal words for each request, and after it a line for the reply.
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "top.h"

namespace {

using Words = std::vector<uint64_t>;

Words read_line(std::istream& file) {
  std::string line;
  std::getline(file, line);
  std::istringstream text(line);
  Words words;
  for (uint64_t word; text >> std::hex >> word;) words.push_back(word);
  return words;
}

bool check_reply(int request_index, const Words& request, const Words& reply) {
  hls::stream<Packet> in, out;
  for (size_t i = 0; i < request.size(); i++) {
    Packet packet;
    packet.data = request[i];
    packet.keep = 0xff;
    packet.strb = 0xff;
    packet.last = i + 1 == request.size();
    in.write(packet);
  }

  pulsegate_engine(in, out);

  if (!in.empty() || out.size() != reply.size()) {
    std::printf("request %d: %d words left unread; expected a reply of %d words, got %d\n", request_index,
                int(in.size()), int(reply.size()), int(out.size()));
    return false;
  }
  for (size_t i = 0; i < reply.size(); i++) {
    const Packet packet = out.read();
    const uint64_t actual = packet.data.to_uint64();
    const bool is_framed = packet.last.to_bool() == (i + 1 == reply.size()) && packet.keep.to_uint64() == 0xff;
    if (actual != reply[i] || !is_framed) {
      std::printf("request %d, word %d: expected %016" PRIx64 ", got %016" PRIx64 "%s\n", request_index, int(i),
                  reply[i], actual, is_framed ? "" : " with the wrong TLAST or TKEEP");
      return false;
    }
  }
  return true;
}

}  // namespace

int main() {
  std::ifstream file("vectors.txt");
  int request_count = 0;
  for (Words request; !(request = read_line(file)).empty(); request_count++) {
    if (!check_reply(request_count, request, read_line(file))) return 1;
  }
  std::printf("%d requests answered correctly\n", request_count);
  return request_count > 0 ? 0 : 1;
}
