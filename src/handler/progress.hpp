#pragma once

#include "channel/protocol.hpp"
#include "pg/postgres.hpp"

namespace plcuda::handler {

// A call's row in the view plcuda.progress, from its first report to its end.
class ShownProgress {
 public:
  explicit ShownProgress(Oid function) : function_(function) {}
  ShownProgress(const ShownProgress&) = delete;
  ShownProgress& operator=(const ShownProgress&) = delete;
  ~ShownProgress();

  void update(channel::Progress progress);

 private:
  Oid function_;
  bool is_shown_ = false;
};

}  // namespace plcuda::handler
