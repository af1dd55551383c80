#pragma once

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

namespace frametap::openssl {

struct Deleter {
  void operator()(BIO* stream) const { BIO_free(stream); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Deleter>;

}  // namespace frametap::openssl
