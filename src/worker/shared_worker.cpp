#include "worker/shared_worker.hpp"

#include <pthread.h>

#include <cstdio>

#include "base/plain_waiter.hpp"
#include "worker/lane.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {
namespace {

// As much as the kernel leaves below a process's first stack.
constexpr size_t stack_guard_bytes = size_t{1} << 20;

struct NewLane {
  size_t number;
  channel::ChannelFiles files;
  Commons& commons;
};

// Without its lane a caller would wait for ever, so a failure here ends the worker.
void* run_lane(void* argument) noexcept {
  const std::unique_ptr<NewLane> given(static_cast<NewLane*>(argument));
  lanes::current = given->number;
  try {
    Lane(std::move(given->files), given->commons).run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plcuda-worker: %s\n", error.what());
  }
  _exit(EXIT_FAILURE);
}

void start(NewLane lane) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setguardsize(&attributes, stack_guard_bytes);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, run_lane, new NewLane(std::move(lane)));
  pthread_attr_destroy(&attributes);
  if (status != 0) {
    throw os_error("start a thread", status);
  }
}

ssize_t write_to_lane(void* /*cookie*/, const char* text, size_t size) {
  for (size_t done = 0; lanes::current != 0 && done < size;) {
    const ssize_t written = write(running_call::backend().output(), text + done, size - done);
    done = written >= 0 ? done + written : errno == EINTR ? done : size;
  }
  return static_cast<ssize_t>(size);
}

// glibc lets a program assign these.
void send_output_to_lanes() {
  FILE* const stream = fopencookie(nullptr, "w", {nullptr, write_to_lane, nullptr, nullptr});
  if (stream == nullptr) {
    throw os_error("open a stream for output");
  }
  std::setvbuf(stream, nullptr, _IONBF, 0);
  stdout = stream;
  stderr = stream;
}

}  // namespace

void serve_shared() {
  lanes::are_shared = true;
  send_output_to_lanes();
  static auto* const commons = new Commons;  // Its threads outlive this function.
  const UniqueFd socket(channel::new_lanes_fd);
  fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
  for (;;) {
    size_t number = 0;
    channel::Received packet = channel::receive_into(socket, number);
    if (packet.status == channel::Received::Status::closed) {
      return;
    }
    if (packet.status == channel::Received::Status::packet) {
      start({number, channel::ChannelFiles::attached_to(packet), *commons});
    } else {
      PlainWaiter().wait(socket.get(), std::chrono::hours(1));
    }
  }
}

}  // namespace plcuda::worker
