#include "base/sha256.hpp"

#include <openssl/evp.h>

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

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Sha256& Sha256::add(std::string_view field) {
  const uint64_t length = field.size();
  require(EVP_DigestUpdate(context_.get(), &length, sizeof length) == 1 &&
          EVP_DigestUpdate(context_.get(), field.data(), field.size()) == 1);
  return *this;
}

std::string Sha256::hex() {
  unsigned char digest[hex_length / 2];
  require(EVP_DigestFinal_ex(context_.get(), digest, nullptr) == 1);
  std::string text;
  for (const unsigned char byte : digest) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

}  // namespace plcuda
