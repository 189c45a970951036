#pragma once

#include <map>

#include "base/memory_file.hpp"
#include "dispatcher/pool.hpp"

namespace plcuda::dispatcher {

// Takes requests to the pool. One thread serves everyone, and never waits for any one of them.
class Server {
 public:
  Server(WorkerPaths paths, Path saved_statistics);

  // Returns when the supervisor says so, or there has been nothing to do for a while.
  void run();

 private:
  channel::Board& board() const { return *reinterpret_cast<channel::Board*>(board_.data()); }

  void watch(int fd) const;
  void admit(UniqueFd socket);
  void handle_event(int fd);
  void serve(Client& client, const Request& request);
  void see_off(int fd);

  Path saved_statistics_;
  UniqueFd board_file_;
  FileMapping board_;
  UniqueFd events_;
  UniqueFd deaths_;
  std::map<int, Client> clients_;  // By their sockets.
  Pool pool_;
};

}  // namespace plcuda::dispatcher
