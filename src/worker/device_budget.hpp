// What the running call has taken of plcuda.memory_limit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plcuda::worker::device_budget {

// 0 for no limit.
void begin_call(uint64_t limit);

// If not, the refusal is noted, to explain what follows.
bool allows(size_t size, const char* function);

// Pooled blocks stay with the lane when they are freed, and so are shown by their pool's total.
enum class Source { pool, runtime };
void charge(const void* block, size_t size, Source source);
void refund(const void* block);

// For plcuda.activity.
void show_pooled(size_t bytes);

// Forgets the call's blocks.
void end_call();

}  // namespace plcuda::worker::device_budget
