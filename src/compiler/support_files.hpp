#pragma once

#include "base/files.hpp"

namespace plcuda::compiler {

// What `make install` puts in the directory "plcuda" beside the extension's library.
struct SupportFiles {
  Path directory;

  Path worker() const { return directory / "plcuda-worker"; }
  Path keeper() const { return directory / "plcuda-keeper"; }
  Path dispatcher() const { return directory / "plcuda-dispatcher"; }
  Path agent() const { return directory / "plcuda-agent"; }
  Path nvrtc_driver() const { return directory / "plcuda-nvrtc"; }
  Path worker_library() const { return directory / "libplcuda-worker.so"; }
  Path cpu_runtime() const { return directory / "libplcuda-cpu.so"; }
  Path headers() const { return directory / "include"; }
  Path build_id() const { return directory / "build-id"; }
  Path link_options() const { return directory / "link-options"; }
};

}  // namespace plcuda::compiler
