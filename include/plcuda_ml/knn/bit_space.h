// Distances between bit strings. All follow from the counts of the bits in each and in both.
#pragma once

#include "plcuda_ml/knn/screen.h"

namespace plcuda_ml::knn {

enum class BitMetric : uint8_t { tanimoto, hamming };

inline constexpr unsigned bytes_in_step = quad_lanes * sizeof(uint2);

__device__ inline unsigned bit_count(uint2 words) { return __popc(words.x) + __popc(words.y); }

// Its factor is its count of bits, until BitSpace::with_limit replaces a query's.
class BitPacker {
 public:
  __device__ BitPacker(Bytes bytes, bool is_sound) : bytes_(bytes), is_sound_(is_sound) {}

  __device__ uint2 next(uint32_t step) {
    const uint2 words = bytes_.words((step * quad_lanes + place_in_quad()) * sizeof(uint2));
    count_ += bit_count(words);
    return words;
  }

  __device__ Terms finish() const {
    return {static_cast<float>(sum_of_lanes<quad_lanes>(count_)), is_sound_ ? 0 : NAN};
  }

 private:
  Bytes bytes_;
  bool is_sound_;
  unsigned count_ = 0;
};

struct BitSpace {
  using Sum = int;
  static constexpr unsigned team_lanes = team_of(2);  // Bit strings are short.

  __host__ __device__ uint32_t steps() const { return parts_for(rows.size, bytes_in_step); }

  __device__ Bytes query(unsigned index) const {
    return {queries + size_t{index} * steps() * bytes_in_step, rows.size, true};
  }

  __device__ Measure measure(uint32_t row, unsigned index) const {
    const bool is_sound = rows.has_length(row);
    const char* const other = query(index).data;
    unsigned both = 0;
    unsigned either = 0;
    rows[row].for_each_of_team<team_lanes>([&](uint2 x, size_t offset) {
      const uint2 q = *reinterpret_cast<const uint2*>(other + offset);
      both += bit_count(make_uint2(x.x & q.x, x.y & q.y));
      either += bit_count(make_uint2(x.x | q.x, x.y | q.y));
    });
    either = sum_of_lanes<team_lanes>(either);
    const unsigned differing = either - sum_of_lanes<team_lanes>(both);
    const auto distance = static_cast<float>(differing);
    if (metric == BitMetric::hamming) {
      return {distance, is_sound};
    }
    return {either != 0 ? distance / static_cast<float>(either) : 1, is_sound};
  }

  __device__ BitPacker row_packer(uint32_t row) const { return {rows[row], rows.has_length(row)}; }
  __device__ BitPacker query_packer(unsigned index) const { return {query(index), true}; }

  // With a and b bits, a Hamming distance d means (a + b - d) / 2 bits in both, and a Tanimoto
  // similarity s means (a + b) s / (1 + s).
  __device__ Terms with_limit(Terms query, double limit) const {
    if (metric == BitMetric::hamming) {
      return {-0.5F, static_cast<float>((query.factor - limit) / 2)};
    }
    const double similarity = 1 - limit - 0x1p-18;  // Less what rounding can take.
    const double share = similarity / (1 + similarity);
    return {static_cast<float>(-share), static_cast<float>(share * query.factor)};
  }

  Vectors<uint8_t> rows;
  const char* queries;  // Each is filled up to whole steps with zeros.
  BitMetric metric;
};

// Some queries on the device, and the Space that they make with the rows.
class BitBatch {
 public:
  using Space = BitSpace;

  BitBatch(const Vectors<uint8_t>& rows, BitMetric metric, const uint8_t* queries, size_t count)
      : space_{rows, nullptr, metric} {
    const size_t stride = rounded_up(rows.size, bytes_in_step);
    std::vector<char> padded(count * stride);
    for (size_t i = 0; i < count; ++i) {
      memcpy(&padded[i * stride], queries + i * rows.size, rows.size);
    }
    bytes_ = on_device(padded);
    space_.queries = bytes_.data();
  }

  const Space& space() const { return space_; }

 private:
  plcuda::buffer<char> bytes_;
  Space space_;
};

}  // namespace plcuda_ml::knn
