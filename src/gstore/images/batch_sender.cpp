#include "gstore/images/batch_sender.hpp"

namespace plcuda::gstore {

BatchSender::BatchSender(channel::keeper::Link& link)
    : link_(link),
      file_(create_memory_file("plcuda-batches", Batch::count * sizeof(Batch))),
      mapping_(file_, FileMapping::Access::write) {}

void BatchSender::write(uint64_t offset, Bytes bytes) {
  // The GPU copies whole words where source and target are aligned alike.
  constexpr size_t word = 8;
  while (!bytes.empty()) {
    if (batch().piece_count == Batch::most_pieces ||
        batch().data_bytes + word >= Batch::most_bytes) {
      send();
    }
    Batch& open = batch();
    Batch::Piece* piece = open.piece_count != 0 ? &open.pieces[open.piece_count - 1] : nullptr;
    if (piece == nullptr || piece->from_base || piece->target + piece->size != offset) {
      open.data_bytes += (offset - open.data_bytes) % word;
      piece = &open.pieces[open.piece_count++];
      *piece = {.target = offset, .source = open.data_bytes, .size = 0, .from_base = false};
    }
    const size_t size = std::min(bytes.size(), Batch::most_bytes - open.data_bytes);
    std::memcpy(open.data + open.data_bytes, bytes.data(), size);
    open.data_bytes += size;
    piece->size += size;
    offset += size;
    bytes = bytes.subspan(size);
  }
}

void BatchSender::copy_from_base(uint64_t offset, uint64_t base_offset, uint64_t size) {
  if (batch().piece_count == Batch::most_pieces) {
    send();
  }
  batch().pieces[batch().piece_count++] = {
      .target = offset, .source = base_offset, .size = size, .from_base = true};
}

void BatchSender::send() {
  link_.send({.kind = channel::keeper::Request::Kind::fill,
              .index = static_cast<uint32_t>(sent_++ % Batch::count)});
  for (; sent_ - applied_ == Batch::count; ++applied_) {
    link_.receive();
  }
  batch().piece_count = 0;
  batch().data_bytes = 0;
}

void BatchSender::finish() {
  send();
  for (; applied_ < sent_; ++applied_) {
    link_.receive();
  }
}

}  // namespace plcuda::gstore
