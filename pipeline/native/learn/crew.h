// Threads that share the tasks of one step after another. They last only as long as the call that made them.
//
// The caller takes tasks too, and waits only for those that another thread has begun. If that thread loses
// its core meanwhile, the machine is full, and the caller works alone for a while.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tok {

class Crew {
 public:
  // `threads` includes the caller's. None is started until a step has a task for it.
  explicit Crew(size_t threads) : threads_(std::max<size_t>(1, threads)) {}
  ~Crew();

  size_t threads() const { return threads_; }

  // Into how many parts to divide `items`, if a thread is only worth waking for `fewest` of them.
  size_t parts_for(size_t items, size_t fewest) const {
    return std::clamp<size_t>(items / fewest, 1, threads_);
  }

  // Calls work(0) to work(tasks - 1) in any order, and returns once all have. Rethrows what one has thrown.
  template <class Work>
  void run(size_t tasks, Work work) {
    if (tasks > 1 && threads_ > 1 && Clock::now() >= alone_until_) return share(tasks, std::ref(work));
    for (size_t task = 0; task < tasks; ++task) work(task);
  }

  // Divides [0, items) evenly, and calls work(part, first, last) for each part.
  template <class Work>
  void run_ranges(size_t items, size_t parts, Work work) {
    run(parts, [&](size_t part) { work(part, items * part / parts, items * (part + 1) / parts); });
  }

 private:
  using Clock = std::chrono::steady_clock;

  void share(size_t tasks, std::function<void(size_t)> work);
  void hire(size_t helpers);
  void help();
  void take_tasks();
  template <class Condition>
  void wait_until(std::condition_variable& signal, Condition condition);

  size_t threads_;
  Clock::time_point alone_until_;
  std::vector<std::thread> helpers_;
  std::function<void(size_t)> work_;

  // These change only under the mutex. A thread that waits reads the atomic ones without it.
  std::mutex mutex_;
  std::atomic<size_t> unclaimed_{0}, unfinished_{0};
  std::atomic<bool> closing_{false};
  std::exception_ptr error_;
  std::condition_variable has_tasks_, has_finished_;
};

}  // namespace tok
