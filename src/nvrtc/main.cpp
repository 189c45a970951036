// plcuda-nvrtc LIBRARY_DIRECTORY SOURCE CUBIN OPTION...
//
// Compiles with NVRTC, which has no program of its own. It loads the library by name and declares
// what it calls, so one build serves any toolkit.
#include <dlfcn.h>

#include <cstdio>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/lazy_function.hpp"

namespace plcuda::nvrtc {
namespace {

void* library = nullptr;

void* find_symbol(const char* name) {
  void* const address = dlsym(library, name);
  if (address == nullptr) {
    throw Error(sqlstate::system_error, "NVRTC has no function {}", name);
  }
  return address;
}

using Status = int;
using Program = void*;
using Strings = const char* const*;

template <class... Parameters>
using Function = LazyFunction<find_symbol, Status(Parameters...)>;

const Function<int*, int*> version{"nvrtcVersion"};
const Function<Program*, const char*, const char*, int, Strings, Strings> create{
    "nvrtcCreateProgram"};
const Function<Program, int, Strings> compile{"nvrtcCompileProgram"};
const Function<Program, size_t*> log_size{"nvrtcGetProgramLogSize"};
const Function<Program, char*> get_log{"nvrtcGetProgramLog"};
const Function<Program, size_t*> cubin_size{"nvrtcGetCUBINSize"};
const Function<Program, char*> get_cubin{"nvrtcGetCUBIN"};

// NVRTC opens the first by its bare name, and would not look beside itself.
void load_from(const Path& directory) {
  dlopen((directory / "libnvrtc-builtins.so").c_str(), RTLD_LAZY);
  library = dlopen((directory / "libnvrtc.so").c_str(), RTLD_LAZY);
  if (library == nullptr) {
    throw Error(sqlstate::system_error, "could not load NVRTC: {}", dlerror());
  }
}

// Its cache would start the driver, which takes longer than compiling.
void add_shortcuts(std::vector<const char*>& options) {
  int major = 0;
  int minor = 0;
  version(&major, &minor);
  if (std::pair(major, minor) >= std::pair(12, 4)) {
    options.push_back("--minimal");
  }
  if (std::pair(major, minor) >= std::pair(12, 9)) {
    options.push_back("--no-cache");
  }
}

std::string fetch(Program program, const Function<Program, size_t*>& size_of,
                  const Function<Program, char*>& get) {
  size_t size = 0;
  size_of(program, &size);
  std::string bytes(size, '\0');
  get(program, bytes.data());
  return bytes;
}

bool run(const std::vector<const char*>& arguments) {
  if (arguments.size() < 4) {
    throw Error(sqlstate::system_error, "this program is started by the plcuda library");
  }
  load_from(arguments[1]);
  std::vector options(arguments.begin() + 4, arguments.end());
  add_shortcuts(options);
  Program program = nullptr;
  if (create(&program, read_file(arguments[2]).c_str(), arguments[2], 0, nullptr, nullptr) != 0) {
    throw Error(sqlstate::system_error, "NVRTC could not take the source");
  }
  const bool succeeded = compile(program, static_cast<int>(options.size()), options.data()) == 0;
  std::fputs(fetch(program, log_size, get_log).c_str(), stderr);
  if (succeeded) {
    write_file(arguments[3], fetch(program, cubin_size, get_cubin));
  }
  return succeeded;
}

}  // namespace
}  // namespace plcuda::nvrtc

int main(int argc, char** argv) {
  try {
    return plcuda::nvrtc::run({argv, argv + argc}) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plcuda-nvrtc: fatal: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
