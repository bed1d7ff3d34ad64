#include "learn/crew.h"

#include <system_error>
#include <utility>

namespace tok {

using namespace std::chrono_literals;

Crew::~Crew() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_tasks_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

// Steps follow each other sooner than a sleeping thread wakes, so a thread stays awake for a moment.
template <class Condition>
void Crew::wait_until(std::condition_variable& signal, Condition condition) {
  const auto bedtime = Clock::now() + 100us;
  while (Clock::now() < bedtime) {
    if (condition()) return;
    std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  signal.wait(lock, condition);
}

void Crew::share(size_t tasks, std::function<void(size_t)> work) {
  work_ = std::move(work);
  hire(std::min(tasks, threads_) - 1);
  {
    const std::lock_guard lock(mutex_);
    unclaimed_ = unfinished_ = tasks;
  }
  const auto started = Clock::now();
  has_tasks_.notify_all();
  take_tasks();
  const auto worked = Clock::now();
  wait_until(has_finished_, [&] { return !unfinished_; });
  const auto ended = Clock::now();
  if (ended - worked > 1ms + 2 * (worked - started)) alone_until_ = ended + 100ms;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Crew::hire(size_t helpers) {
  try {
    while (helpers_.size() < helpers) helpers_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {  // a limit on threads; those that exist do all the tasks
    threads_ = helpers_.size() + 1;
  }
}

void Crew::help() {
  while (!closing_) {
    take_tasks();
    wait_until(has_tasks_, [&] { return unclaimed_ || closing_; });
  }
}

void Crew::take_tasks() {
  for (std::unique_lock lock(mutex_); unclaimed_;) {
    const size_t task = --unclaimed_;
    lock.unlock();
    std::exception_ptr error;
    try {
      work_(task);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error) error_ = std::move(error);
    if (!--unfinished_) has_finished_.notify_one();
  }
}

}  // namespace tok
