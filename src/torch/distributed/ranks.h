#pragma once

#include <cstdint>
#include <future>
#include <span>
#include <variant>
#include <vector>

namespace fcnseg {

using Numbers = std::variant<std::span<float>, std::span<double>, std::span<std::int64_t>>;

// Where a process stands among those that train one model.
struct Seat {
  int rank = 0;
  int ranks = 1;
  int rank_on_host = 0;
  int ranks_on_cores = 1;  // That share this one's cores, itself included.
};

// The processes that train one model. All must ask for the same sums in the same order, and all get
// the same results, in place. The base class is a process alone.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(Seat seat) : seat_(seat) {}
  virtual ~Ranks() = default;

  [[nodiscard]] const Seat& seat() const { return seat_; }
  [[nodiscard]] int rank() const { return seat_.rank; }
  [[nodiscard]] int size() const { return seat_.ranks; }
  [[nodiscard]] bool leads() const { return rank() == 0; }

  // The numbers must be left alone until the result's get() has returned.
  [[nodiscard]] virtual std::future<void> StartSum(Numbers /*numbers*/) {
    return std::async(std::launch::deferred, [] {});
  }
  virtual void Sum(Numbers numbers) { StartSum(numbers).get(); }

  // Each rank's value.
  [[nodiscard]] std::vector<std::int64_t> Gather(std::int64_t value) {
    std::vector<std::int64_t> values(size());
    values[rank()] = value;
    Sum(std::span(values));
    return values;
  }

 private:
  Seat seat_;
};

}  // namespace fcnseg
