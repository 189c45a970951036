#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

#include "agent/cancellable_waiter.hpp"
#include "agent/job.hpp"

namespace plcuda::agent {

// What one thread does with each job. It throws for one that fails.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual void run(Job& job) = 0;

  // Now and then, while it has no job.
  virtual void rest() {}
};

// Threads that take jobs in order. They start as they are needed and never end, so neither may
// this.
class Team {
 public:
  using RunnerMaker = std::function<std::unique_ptr<Runner>(CancellableWaiter&)>;

  Team(size_t most_threads, RunnerMaker make_runner)
      : most_threads_(most_threads), make_runner_(std::move(make_runner)) {}

  void add(std::unique_ptr<Job> job);
  void cancel(size_t index);

 private:
  struct Member {
    CancellableWaiter waiter;
    std::unique_ptr<Runner> runner;
    std::unique_ptr<Job> job;
    std::condition_variable has_job;
  };

  void add_member();
  void assign(Member& member);
  [[noreturn]] void work(Member& member);

  size_t most_threads_;
  RunnerMaker make_runner_;
  std::mutex mutex_;
  std::list<std::unique_ptr<Job>> queue_;
  std::list<Member> members_;
};

}  // namespace plcuda::agent
