#include "base/error.hpp"

#include <cstring>

namespace plcuda {
namespace {

SqlState state_of(int code) {
  switch (code) {
    case ENOMEM:
      return sqlstate::out_of_memory;
    case ENOSPC:
    case EDQUOT:
      return sqlstate::disk_full;
    case EAGAIN:
    case EMFILE:
    case ENFILE:
      return sqlstate::insufficient_resources;
    case ENOENT:
      return sqlstate::undefined_file;
    default:
      return sqlstate::system_error;
  }
}

}  // namespace

Error os_error(const std::string& action, int code) {
  return {state_of(code), "could not {}: {}", action, std::strerror(code)};
}

}  // namespace plcuda
