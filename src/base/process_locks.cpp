#include "base/process_locks.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"

namespace plcuda {
namespace {

struct flock byte_at(uint32_t number, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = number, .l_len = 1, .l_pid = 0};
}

}  // namespace

ProcessLocks::ProcessLocks(const Path& file) {
  if (mkdir(file.parent_path().c_str(), S_IRWXU) == 0 || errno == EEXIST) {
    file_.reset(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  }
  if (!file_) {
    const int code = errno;
    throw os_error(fmt::format("create \"{}\"", file.native()), code);
  }
}

bool ProcessLocks::try_take(uint32_t number) const { return try_lock(number, F_WRLCK); }

bool ProcessLocks::try_share(uint32_t number) const { return try_lock(number, F_RDLCK); }

bool ProcessLocks::try_lock(uint32_t number, short type) const {
  const struct flock lock = byte_at(number, type);
  if (fcntl(file_.get(), F_SETLK, &lock) == 0) {
    return true;
  }
  if (errno != EAGAIN && errno != EACCES) {
    throw os_error("lock a file");
  }
  return false;
}

// A holder in another container or on another machine has no ID here.
std::optional<pid_t> ProcessLocks::holder(uint32_t number) const {
  struct flock lock = byte_at(number, F_WRLCK);
  const bool is_held = fcntl(file_.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  return is_held && lock.l_pid > 0 ? std::optional(lock.l_pid) : std::nullopt;
}

}  // namespace plcuda
