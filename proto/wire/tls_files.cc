#include "proto/wire/tls_files.h"

#include <openssl/err.h>

#include "absl/time/clock.h"
#include "proto/wire/credentials.h"
#include "proto/wire/openssl.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

using openssl::Owned;

Owned<BIO> Reading(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

absl::Status Refusal(const std::string& message) {
  ERR_clear_error();
  return absl::FailedPreconditionError(message);
}

absl::StatusOr<Owned<X509>> FirstCertificate(const std::string& text, const std::string& path) {
  Owned<X509> certificate(PEM_read_bio_X509(Reading(text).get(), nullptr, nullptr, nullptr));
  if (certificate == nullptr) return Refusal(path + " holds no certificate in PEM form");
  return certificate;
}

}  // namespace

absl::StatusOr<KeyPair> ReadKeyPair(const std::string& certificate_path,
                                    const std::string& key_path) {
  if (certificate_path.empty() || key_path.empty()) {
    return Refusal("a certificate and its key go together: give both --tls-cert and --tls-key");
  }
  KeyPair pair;
  FRAMETAP_ASSIGN(pair.certificates, ReadSmallFile(certificate_path, "the certificate"));
  FRAMETAP_ASSIGN(pair.key, ReadSmallFile(key_path, "the key"));
  FRAMETAP_ASSIGN(const Owned<X509> certificate,
                  FirstCertificate(pair.certificates, certificate_path));
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(Reading(pair.key).get(), nullptr, no_passphrase, nullptr));
  if (key == nullptr) return Refusal(key_path + " holds no unencrypted private key in PEM form");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Refusal(key_path + " is not the key of the first certificate in " + certificate_path);
  }
  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &end);
  const absl::Time expiry = absl::FromTM(end, absl::UTCTimeZone());
  if (expiry < absl::Now()) {
    return Refusal(certificate_path + " expired on " +
                   absl::FormatTime("%F", expiry, absl::UTCTimeZone()) + ". Renew it");
  }
  pair.expiry_unix_ns = absl::ToUnixNanos(expiry);
  return pair;
}

absl::StatusOr<std::string> ReadAuthorities(const std::string& path) {
  FRAMETAP_ASSIGN(std::string text, ReadSmallFile(path, "the CA's certificate"));
  FRAMETAP_TRY(FirstCertificate(text, path).status());
  return text;
}

}  // namespace frametap
