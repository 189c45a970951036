#include "base/sha256.hpp"

// OpenSSL's newer interface has to set itself up in every new connection, which is a twentieth of
// its first call.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <cstdint>

#include "base/error.hpp"

namespace plcuda {
namespace {

void require(bool succeeded) {
  if (!succeeded) {
    throw Error(sqlstate::internal_error, "could not compute a SHA-256 hash");
  }
}

}  // namespace

Sha256::Sha256() : context_(std::make_shared<SHA256_CTX>()) {
  require(SHA256_Init(context_.get()) == 1);
}

Sha256& Sha256::add(std::string_view field) {
  const uint64_t length = field.size();
  require(SHA256_Update(context_.get(), &length, sizeof length) == 1 &&
          SHA256_Update(context_.get(), field.data(), field.size()) == 1);
  return *this;
}

std::string Sha256::hex() {
  unsigned char digest[hex_length / 2];
  require(SHA256_Final(digest, context_.get()) == 1);
  std::string text;
  for (const unsigned char byte : digest) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

}  // namespace plcuda
