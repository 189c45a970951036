#pragma once

#include "keeper/shelf.hpp"

namespace plcuda::keeper {

// One connection, from a backend or a worker, and all that it holds.
class Client {
 public:
  Client(UniqueFd socket, Shelf& shelf) : socket_(std::move(socket)), shelf_(shelf) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  int socket() const { return socket_.get(); }

  // Answers a request if one has come. False when the connection is over.
  bool serve();

 private:
  struct Outcome {
    Response response{};
    int attachment = -1;
    UniqueFd own_attachment{-1};
  };

  Outcome handle(const Request& request, UniqueFd attachment);
  Outcome pin(const ImageKey& key);
  Outcome begin(const Request& request, const UniqueFd& batches);
  Outcome fill(size_t index);
  Outcome publish(UniqueFd plan);
  Outcome list(uint32_t database);
  Outcome enrol(const UniqueFd& leases);
  Outcome attach(const ImageKey& key, size_t index);
  Shelf::Work& work();

  UniqueFd socket_;
  Shelf& shelf_;
  std::vector<Pin> pins_;
  std::optional<Shelf::Work> work_;
  FileMapping batches_;
  std::optional<LeaseTable> leases_;
};

}  // namespace plcuda::keeper
