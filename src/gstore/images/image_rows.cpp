#include "gstore/images/image_rows.hpp"

namespace plcuda::gstore {
namespace {

// A piece is copied several times on its way to the client, so it should stay in the cache.
constexpr size_t most_piece_bytes = size_t{256} << 10;

}  // namespace

void ImageRows::write(uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    if (offset != start_ + piece_.size() || piece_.size() == most_piece_bytes) {
      flush();
      start_ = offset;
    }
    const Bytes part = bytes.first(std::min(bytes.size(), most_piece_bytes - piece_.size()));
    piece_.insert(piece_.end(), part.begin(), part.end());
    offset += part.size();
    bytes = bytes.subspan(part.size());
  }
}

void ImageRows::copy_from_base(uint64_t /*offset*/, uint64_t /*base_offset*/, uint64_t size) {
  if (size != 0) {
    throw Error(sqlstate::internal_error, "an image that is read by SQL has no base");
  }
}

void ImageRows::flush() {
  if (!piece_.empty()) {
    const Datum bytes = pg::make_varlena(piece_);
    rows_.add({UInt64GetDatum(start_), bytes});
    pg::call([bytes] { pfree(DatumGetPointer(bytes)); });
    piece_.clear();
  }
}

}  // namespace plcuda::gstore
