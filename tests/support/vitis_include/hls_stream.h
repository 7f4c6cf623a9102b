// A minimal stub for the vendor's header. A read that would block forever in hardware throws.
#pragma once
#include <queue>
#include <stdexcept>

namespace hls {

template <class T>
class stream {
  std::queue<T> items;

 public:
  stream() = default;
  stream(const stream&) = delete;
  bool empty() const { return items.empty(); }
  size_t size() const { return items.size(); }
  void write(const T& item) { items.push(item); }
  T read() {
    if (items.empty()) throw std::runtime_error("a blocking read of an empty stream");
    const T item = items.front();
    items.pop();
    return item;
  }
};

}  // namespace hls
