// The kernels of queries that a worker has loaded, for all its lanes.
#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "channel/query_protocol.hpp"

namespace plcuda::worker::queries {

class Kernel {
 public:
  struct Grid {
    unsigned blocks;
    unsigned threads;
  };

  // Loads the image unless it has that key already.
  static std::shared_ptr<Kernel> find(const channel::ModuleKey& key, Bytes image);

  virtual ~Kernel() = default;

  // As many threads as keep the device busy.
  virtual Grid full_grid() const = 0;
  virtual void launch(Grid grid, const query::Arguments& arguments) = 0;
};

}  // namespace plcuda::worker::queries
