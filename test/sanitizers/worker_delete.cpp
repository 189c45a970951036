// The worker has to see every `free`, so its library is linked before the sanitizer's. These keep
// `delete` from going round it.
#include <cstdlib>
#include <new>

#pragma GCC visibility push(default)
// NOLINTBEGIN(misc-new-delete-overloads): the sanitizer has the matching `new`.
void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block, size_t /*size*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*unused*/) noexcept { std::free(block); }
void operator delete[](void* block, std::align_val_t /*unused*/) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/, std::align_val_t /*unused*/) noexcept {
  std::free(block);
}
void operator delete[](void* block, size_t /*size*/, std::align_val_t /*unused*/) noexcept {
  std::free(block);
}
// NOLINTEND(misc-new-delete-overloads)
#pragma GCC visibility pop
