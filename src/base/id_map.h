#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

namespace gpuwhy {

// From a file's ids to our own numbers. Writers count from 1, so nearly all are found unhashed.
class IdMap {
 public:
  static constexpr uint32_t absent = UINT32_MAX;

  uint32_t find(uint64_t id) const {
    if (id < small_.size() && small_[id] != absent) return small_[id];
    const auto found = others_.find(id);
    return found == others_.end() ? absent : found->second;
  }

  // Throws std::out_of_range if it is absent.
  uint32_t at(uint64_t id) const {
    const uint32_t number = find(id);
    return number != absent ? number : others_.at(id);
  }

  void set(uint64_t id, uint32_t number) {
    // The table may grow only in proportion to what it holds.
    if (id < 8 * ++count_ + 512 && id >= small_.size()) small_.resize(id + 1, absent);
    (id < small_.size() ? small_[id] : others_[id]) = number;
  }

 private:
  size_t count_ = 0;
  std::vector<uint32_t> small_;
  boost::unordered_flat_map<uint64_t, uint32_t> others_;
};

}  // namespace gpuwhy
