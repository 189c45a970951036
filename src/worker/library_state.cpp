#include "worker/library_state.hpp"

#include <cfenv>
#include <cstdlib>
#include <iostream>

namespace plcuda::worker {
namespace {

class PristineStream {
 public:
  explicit PristineStream(std::ostream& stream) : stream_(stream), buffer_(stream.rdbuf()) {
    format_.copyfmt(stream);
  }

  void restore() const {
    stream_.rdbuf(buffer_);
    stream_.copyfmt(format_);
    buffer_->pubimbue(format_.getloc());
  }

 private:
  std::ostream& stream_;
  std::streambuf* buffer_;
  std::ostream format_{nullptr};
};

const PristineStream streams[] = {PristineStream(std::cout), PristineStream(std::cerr),
                                  PristineStream(std::clog)};

}  // namespace

void reset_library_state() {
  std::feclearexcept(FE_ALL_EXCEPT);
  std::srand(1);
  unsigned short initial_state[3] = {};
  seed48(initial_state);
  for (const PristineStream& stream : streams) {
    stream.restore();
  }
}

}  // namespace plcuda::worker
