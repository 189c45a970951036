#pragma once

#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

namespace plcuda {

// Hashes a sequence of fields. Each is framed by its length, so ("ab", "c") and ("a", "bc") differ.
class Sha256 {
 public:
  static constexpr size_t hex_length = 64;

  Sha256();
  Sha256& add(std::string_view field);
  std::string hex();

 private:
  std::shared_ptr<SHA256state_st> context_;
};

}  // namespace plcuda
