#include "keeper/client.hpp"

#include "channel/packet_socket.hpp"
#include "plcuda/image.h"

namespace plcuda::keeper {
namespace {

using channel::Received;
using Kind = Response::Kind;

void require(bool condition) {
  if (!condition) {
    throw Error(sqlstate::internal_error, "the PL/CUDA keeper got an invalid request");
  }
}

bool lies_within(uint64_t offset, uint64_t size, uint64_t total) {
  return size <= total && offset <= total - size;
}

Response describe(const Image& image) {
  Response response{.count = image.block->mapped_bytes(),
                    .handle = {.length_header = sizeof(ImageHandle) << 2,
                               .device = static_cast<int16_t>(image.key.device),
                               .format = GSTORE_FDW_FORMAT__PGSTROM,
                               .padding = 0,
                               .bytes = image.bytes,
                               .ipc_handle = {}}};
  if (image.exported) {
    image.block->describe_export(response.handle);
  }
  return response;
}

}  // namespace

Client::~Client() {
  if (leases_) {
    shelf_.drop_holders(*leases_, std::nullopt);
  }
}

bool Client::serve() {
  Request request{.kind = {}};
  Received received = channel::receive_into(socket_, request);
  if (received.status != Received::Status::packet) {
    return received.status == Received::Status::nothing_yet;
  }
  Outcome outcome;
  try {
    require(received.size == sizeof request);
    outcome = handle(request, std::move(received.attachments[0]));
  } catch (const Error& error) {
    outcome.response.kind = Kind::failure;
    outcome.response.failure.store(error);
  }
  return channel::send_packet(
      socket_, bytes_of(outcome.response),
      {outcome.own_attachment ? outcome.own_attachment.get() : outcome.attachment});
}

Client::Outcome Client::handle(const Request& request, UniqueFd attachment) {
  switch (request.kind) {
    case Request::Kind::pin:
      return pin(request.key);
    case Request::Kind::begin:
      return begin(request, attachment);
    case Request::Kind::fill:
      return fill(request.index);
    case Request::Kind::publish:
      return publish(std::move(attachment));
    case Request::Kind::list:
      return list(request.key.store.database);
    case Request::Kind::evict:
      return {{.count = shelf_.evict(request.key.store)}};
    case Request::Kind::forget:
      shelf_.forget(request.key.store);
      break;
    case Request::Kind::set_resident:
      shelf_.set_resident(request.key.store, request.resident);
      break;
    case Request::Kind::enrol:
      return enrol(attachment);
    case Request::Kind::attach:
      return attach(request.key, request.index);
  }
  return {};
}

Client::Outcome Client::pin(const ImageKey& key) {
  Image* const image = shelf_.find(key);
  if (image == nullptr || image->state == Image::State::filling) {
    return {{.kind = image == nullptr ? Kind::missing : Kind::busy}};
  }
  image->touched = Clock::now();
  pins_.emplace_back(*image);
  return {describe(*image)};
}

Client::Outcome Client::begin(const Request& request, const UniqueFd& batches) {
  if (!request.exported && shelf_.find(request.key) != nullptr) {
    return pin(request.key);
  }
  batches_ = FileMapping(batches, FileMapping::Access::read);
  require(!work_ && batches_.bytes().size() == Batch::count * sizeof(Batch));
  work_ = shelf_.begin(request, pins_);
  if (!work_) {
    return {{.kind = Kind::busy}};
  }
  return {{.kind = Kind::begun}, work_->base ? (*work_->base)->plan.get() : -1};
}

Shelf::Work& Client::work() {
  require(work_.has_value());
  return *work_;
}

Client::Outcome Client::fill(size_t index) {
  const auto& [image, base] = work();
  require(index < Batch::count);
  const Batch& batch = reinterpret_cast<const Batch*>(batches_.data())[index];
  require(batch.piece_count <= Batch::most_pieces && batch.data_bytes <= Batch::most_bytes);
  const std::span pieces(batch.pieces, batch.piece_count);
  const uint64_t base_bytes = base ? (*base)->bytes : 0;
  for (const Batch::Piece& piece : pieces) {
    require(piece.size != 0 && lies_within(piece.target, piece.size, image->bytes) &&
            lies_within(piece.source, piece.size, piece.from_base ? base_bytes : batch.data_bytes));
  }
  image->block->fill(pieces, {batch.data, batch.data_bytes}, base ? (*base)->block.get() : nullptr);
  return {};
}

Client::Outcome Client::publish(UniqueFd plan) {
  shelf_.publish(*work().image, std::move(plan));
  const Pin& image = pins_.emplace_back(std::move(work().image));
  work_.reset();
  batches_ = {};
  return {describe(*image)};
}

Client::Outcome Client::list(uint32_t database) {
  const std::vector<StoreRecord> stores = shelf_.list_stores(database);
  const std::vector<ImageRecord> images = shelf_.list_images(database);
  ByteBuffer records;
  records.append(std::as_bytes(std::span(stores)));
  records.append(std::as_bytes(std::span(images)));
  return {.response = {.count = stores.size()},
          .own_attachment = memory_file_with("plcuda-list", records.bytes())};
}

Client::Outcome Client::enrol(const UniqueFd& leases) {
  require(!leases_);
  return {.attachment = leases_.emplace(leases).revocation_event().get()};
}

Client::Outcome Client::attach(const ImageKey& key, size_t index) {
  require(leases_.has_value());
  shelf_.drop_holders(*leases_, index);
  Image* const image = shelf_.find(key);
  if (image == nullptr || image->state != Image::State::ready) {
    return {{.kind = Kind::missing}};
  }
  Lease& lease = leases_->at(index);
  lease.last_use = Clock::now();
  lease.state = Lease::State::in_use;
  image->holders.push_back({&*leases_, index});
  return {describe(*image), image->block->file().get()};
}

}  // namespace plcuda::keeper
