#include "device/faults.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "device/allocations.hpp"
#include "device/core.hpp"
#include "device/limits.hpp"
#include "device/loaded_code.hpp"

namespace plcuda::device::faults {
namespace {

std::string coordinates(uint3 at) { return fmt::format("({}, {}, {})", at.x, at.y, at.z); }

std::string at_line(const std::vector<uintptr_t>& instructions, size_t frame = 0) {
  const std::vector<std::string> lines = loaded_code::users_lines(instructions);
  return frame < lines.size() ? " at " + lines[frame] : "";
}

// A thread is named only where its number is certain: an optimised kernel may run ahead of it.
enum class Place { block, thread };

Error in_context(const Error& error, Place place, std::string_view line) {
  const Core* const core = Core::current();
  if (core == nullptr) {
    return Error(error.state(), "{}{}", error.message(), line)
        .detail("{}", error.detail())
        .hint("{}", error.hint());
  }
  const cpu::Kernel& kernel = core->grid().kernel;
  const std::string thread =
      place == Place::thread ? fmt::format("thread {} of ", coordinates(position::thread)) : "";
  return Error(error.state(), "kernel \"{}\" failed{}: {}", kernel.name, line, error.message())
      .detail("{}{}It was in {}block {}.", error.detail(), error.detail().empty() ? "" : " ",
              thread, coordinates(position::block))
      .hint("{}", error.hint());
}

// Finding lines takes a heap and a process, which the fault may have put out of reach. So the error
// is left once without them, and the attempt has a deadline.
void leave_first_draft(const Error& error, Place place) {
  constexpr unsigned seconds_to_find_lines = 20;
  worker().leave_last_words(in_context(error, place, ""));
  alarm(seconds_to_find_lines);
}

[[noreturn]] void end_with(const Error& error) {
  worker().leave_last_words(error);
  _exit(EXIT_FAILURE);
}

[[noreturn]] void fail_here(const Error& error, Place place, size_t frame = 0) {
  leave_first_draft(error, place);
  end_with(in_context(error, place, at_line(loaded_code::call_stack(), frame)));
}

Error explain(const siginfo_t& signal) {
  constexpr SqlState state = sqlstate::external_routine_exception;
  constexpr std::string_view try_debug = "With plcuda.debug on, every access is checked.";
  if (signal.si_signo == SIGFPE) {
    return Error(state, "integer division by zero or overflow")
        .hint("On a GPU it would give a meaningless value.");
  }
  if (signal.si_signo != SIGSEGV && signal.si_signo != SIGBUS) {
    return {state, "{}", signal.si_signo == SIGABRT ? "aborted" : "illegal instruction"};
  }
  if (signal.si_code == SI_KERNEL || signal.si_signo == SIGBUS) {
    return Error(state, "a misaligned or illegal memory access").hint("{}", try_debug);
  }
  const uintptr_t address = number_of(signal.si_addr);
  if (const Range stack = Core::current()->stack();
      address < stack.start && stack.start - address <= Stacks::guard_bytes) {
    return Error(state, "stack overflow")
        .detail("A thread's stack holds {} kB.", limits::stack_bytes >> 10)
        .hint("Look for endless recursion, and put large arrays in device memory.");
  }
  if (const auto found = allocations::containing(address);
      found && found->kind == allocations::Kind::image) {
    return Error(state, "a write to a store's image")
        .hint("Images are read-only. Copy what has to change into memory from cudaMalloc.");
  }
  return Error(state, "an illegal memory access")
      .detail("The address is {:#x}.", address)
      .hint("{}", try_debug);
}

std::string describe_wait(const BlockThreads::Stuck& group) {
  using cpu::WarpOperation;
  if (!group.request) {
    return "__syncthreads";
  }
  const WarpOperation operation = group.request->operation;
  const char* const name = operation == WarpOperation::sync      ? "__syncwarp"
                           : operation == WarpOperation::shuffle ? "a shuffle"
                           : operation == WarpOperation::ballot  ? "a vote"
                                                                 : "a warp operation";
  return fmt::format("{} with mask {:#010x}", name, group.request->members);
}

}  // namespace

void fail(const Error& error) { fail_here(error, Place::thread); }

void fail_in_caller(const Error& error) { fail_here(error, Place::thread, 1); }

void crash(const siginfo_t& signal) { fail_here(explain(signal), Place::block); }

void deadlock(const std::vector<StuckThreads>& groups) {
  const Error error(sqlstate::external_routine_exception, "deadlock at a barrier");
  leave_first_draft(error, Place::block);
  std::string waits;
  for (const auto& [group, call_site] : groups) {
    const std::string who =
        group.count == 1 ? fmt::format("Thread {} waits", group.thread)
                         : fmt::format("Thread {} and {} more wait", group.thread, group.count - 1);
    waits +=
        fmt::format("{} in {}{}. ", who, describe_wait(group), at_line({number_of(call_site) - 1}));
  }
  end_with(in_context(
      Error(error)
          .detail("{}", trim(waits))
          .hint("Every thread that a barrier or mask takes in must reach it, or return."),
      Place::block, ""));
}

}  // namespace plcuda::device::faults
