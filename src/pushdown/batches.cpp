#include "pushdown/batches.hpp"

namespace plcuda::pushdown {
namespace {

// They start small for the sake of LIMIT. The largest window takes 64 MB of the device.
constexpr uint64_t first_window = 1 << 20;
constexpr uint64_t largest_window = 1 << 26;
constexpr uint64_t first_batch_rows = 1024;
constexpr uint64_t largest_batch_bytes = 2 << 20;
constexpr uint64_t growth = 8;

}  // namespace

Batches::Batches(uint64_t rows_in_store, uint32_t results, uint64_t begin)
    : rows_in_store_(rows_in_store),
      row_bytes_(sizeof(query::SelectedRow) + results * sizeof(query::Word)) {
  plan_window(begin, first_window, first_batch_rows);
}

void Batches::plan_window(uint64_t begin, uint64_t size, uint64_t most_rows) {
  window_ = {
      .begin = static_cast<uint32_t>(begin),
      .end =
          static_cast<uint32_t>(std::min(begin + std::min(size, largest_window), rows_in_store_)),
      .most_rows = static_cast<uint32_t>(std::min(most_rows, largest_batch_bytes / row_bytes_))};
}

const query::SelectedRow& Batches::row_at(size_t offset) const {
  return *reinterpret_cast<const query::SelectedRow*>(answer_.items().data() + offset);
}

const query::SelectedRow* Batches::next_row() {
  return offset_ < size_ ? &row_at(std::exchange(offset_, offset_ + row_bytes_)) : nullptr;
}

void Batches::check_answer() const {
  const channel::QueryReply head = answer_.head();
  bool is_valid = head.end > window_.begin && head.end <= window_.end &&
                  answer_.items().size() % row_bytes_ == 0;
  uint32_t lowest = window_.begin;
  for (size_t offset = 0; is_valid && offset < answer_.items().size(); offset += row_bytes_) {
    is_valid = row_at(offset).row >= lowest && row_at(offset).row < head.end;
    lowest = row_at(offset).row + 1;
  }
  if (!is_valid) {
    throw invalid_answer();
  }
}

// What lies past a full batch was judged for nothing, so the next window is sized to fill one.
void Batches::take(Answer answer) {
  answer_ = std::move(answer);
  offset_ = size_ = 0;
  check_answer();
  size_ = answer_.items().size();

  const uint64_t end = answer_.head().end;
  const uint64_t covered = end - window_.begin;
  const uint64_t most_rows = std::min(window_.most_rows * growth, largest_batch_bytes / row_bytes_);
  const uint64_t to_fill = covered * most_rows / std::max<uint64_t>(size_ / row_bytes_, 1);
  plan_window(end, std::clamp(to_fill, most_rows, std::max(covered * growth, most_rows)),
              most_rows);
}

}  // namespace plcuda::pushdown
