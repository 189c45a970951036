#include "agent/team.hpp"

#include <algorithm>
#include <thread>

namespace plcuda::agent {
namespace {

constexpr std::chrono::seconds time_to_rest{10};

std::optional<Error> failure_of(Runner& runner, Job& job) {
  try {
    runner.run(job);
    return std::nullopt;
  } catch (const Cancelled&) {
    return cancellation();
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(sqlstate::out_of_memory, "out of memory");
  }
}

}  // namespace

// The first idle member gets it, since that one's lane or connection is the warmest.
void Team::add(std::unique_ptr<Job> job) {
  const std::lock_guard lock(mutex_);
  const auto is_idle = [](const Member& member) { return !member.job; };
  if (std::none_of(members_.begin(), members_.end(), is_idle) && members_.size() < most_threads_) {
    try {
      add_member();
    } catch (const std::exception& error) {
      if (members_.empty()) {
        const Error failure(sqlstate::insufficient_resources, "could not start a thread: {}",
                            error.what());
        job->finish(&failure);
        return;
      }
    }
  }
  queue_.push_back(std::move(job));
  if (const auto idle = std::find_if(members_.begin(), members_.end(), is_idle);
      idle != members_.end()) {
    assign(*idle);
  }
}

void Team::add_member() {
  std::list<Member> added(1);
  Member& member = added.front();
  member.runner = make_runner_(member.waiter);
  std::thread([this, &member] { work(member); }).detach();
  members_.splice(members_.end(), added);
}

void Team::assign(Member& member) {
  member.job = std::move(queue_.front());
  queue_.pop_front();
  member.job->slot().state = Slot::State::running;
  member.waiter.reset();
  member.has_job.notify_one();
}

void Team::cancel(size_t index) {
  const std::lock_guard lock(mutex_);
  const auto is_it = [index](const std::unique_ptr<Job>& job) {
    return job && job->index() == index;
  };
  if (const auto queued = std::find_if(queue_.begin(), queue_.end(), is_it);
      queued != queue_.end()) {
    const Error failure = cancellation();
    (*queued)->finish(&failure);
    queue_.erase(queued);
  }
  for (Member& member : members_) {
    if (is_it(member.job)) {
      member.waiter.cancel();
    }
  }
}

// A job ends under the lock, so that the backend's next one finds this member idle.
void Team::work(Member& member) {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (!member.has_job.wait_for(lock, time_to_rest, [&] { return member.job != nullptr; })) {
      member.runner->rest();
      continue;
    }
    lock.unlock();
    const std::optional<Error> failure = failure_of(*member.runner, *member.job);
    lock.lock();
    std::exchange(member.job, nullptr)->finish(failure ? &*failure : nullptr);
    if (!queue_.empty()) {
      assign(member);
    }
  }
}

}  // namespace plcuda::agent
