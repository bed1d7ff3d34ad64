// What candidates for a piece are worth, and a way to keep the best of very many.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

namespace tok::wordpiece {

// (value, occurrences, candidate). Candidates are the nodes, then the words.
using Offer = std::tuple<int64_t, uint32_t, uint32_t>;

// The best `most` offers among those that are worth `least`.
class alignas(128) BestOffers {
 public:
  BestOffers(int64_t least, size_t most) : least_(least), most_(most) {}

  bool may_want(int64_t value) const { return value >= least_; }

  void add(Offer offer) {
    if (!may_want(std::get<0>(offer))) return;
    offers_.push_back(offer);
    if (offers_.size() / 2 > most_) trim();
  }

  // In no order.
  std::vector<Offer> take() {
    if (offers_.size() > most_) trim();
    return std::move(offers_);
  }

 private:
  void trim() {
    std::nth_element(offers_.begin(), offers_.begin() + most_, offers_.end(), std::greater<>());
    least_ = std::get<0>(offers_[most_]);
    offers_.resize(most_);
  }

  int64_t least_;
  size_t most_;
  std::vector<Offer> offers_;
};

}  // namespace tok::wordpiece
