// Tells the backend why the worker is about to die.
#pragma once

namespace plcuda::worker::crashes {

void install_handlers();

// On the thread of each lane.
void prepare_thread();

// While one exists, a bad address is blamed on the pointer that the function returned.
class ReadingResult {
 public:
  ReadingResult();
  ReadingResult(const ReadingResult&) = delete;
  ReadingResult& operator=(const ReadingResult&) = delete;
  ~ReadingResult();
};

bool is_on_stack(const void* address);

}  // namespace plcuda::worker::crashes
