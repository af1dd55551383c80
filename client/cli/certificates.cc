#include "client/cli/certificates.h"

#include <arpa/inet.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/rand.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/wire/openssl.h"
#include "proto/wire/status.h"

namespace frametap::cli {
namespace {

using openssl::Owned;
using Extensions = std::vector<std::pair<int, std::string>>;

struct Subject {
  Owned<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  Owned<X509> certificate{X509_new()};
};

absl::Status Require(bool succeeded) {
  if (succeeded) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("cannot make a certificate: ", ERR_error_string(ERR_get_error(), nullptr)));
}

// With no `issuer`, it vouches for itself.
absl::StatusOr<Subject> Issue(const std::string& name, Extensions extensions,
                              const Subject* issuer) {
  constexpr long kClockMarginSeconds = 24L * 3600;
  Subject subject;
  if (issuer == nullptr) issuer = &subject;
  X509* own = subject.certificate.get();
  uint64_t serial = 0;
  FRAMETAP_TRY(
      Require(subject.key != nullptr && own != nullptr &&
              RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(own), serial) == 1 &&
              X509_set_version(own, X509_VERSION_3) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(own), -kClockMarginSeconds) != nullptr &&
              X509_time_adj_ex(X509_getm_notAfter(own), kCertificateDays, 0, nullptr) != nullptr &&
              X509_NAME_add_entry_by_txt(X509_get_subject_name(own), "CN", MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                                         -1, 0) == 1 &&
              X509_set_issuer_name(own, X509_get_subject_name(issuer->certificate.get())) == 1 &&
              X509_set_pubkey(own, subject.key.get()) == 1));

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer->certificate.get(), own, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str()));
    FRAMETAP_TRY(Require(extension != nullptr && X509_add_ext(own, extension.get(), -1) == 1));
  }
  FRAMETAP_TRY(Require(X509_sign(own, issuer->key.get(), EVP_sha256()) > 0));
  return subject;
}

absl::StatusOr<std::string> Pem(auto write) {
  const Owned<BIO> stream(BIO_new(BIO_s_mem()));
  FRAMETAP_TRY(Require(stream != nullptr && write(stream.get()) == 1));
  char* text = nullptr;
  const long size = BIO_get_mem_data(stream.get(), &text);
  return std::string(text, size);
}

absl::StatusOr<std::string> CertificateText(const Subject& subject) {
  return Pem([&](BIO* stream) { return PEM_write_bio_X509(stream, subject.certificate.get()); });
}

absl::StatusOr<Certificates::Pair> IssuePair(const std::string& name, Extensions extensions,
                                             const Subject& authority) {
  extensions.emplace_back(NID_basic_constraints, "critical,CA:FALSE");
  extensions.emplace_back(NID_key_usage, "critical,digitalSignature");
  FRAMETAP_ASSIGN(const Subject subject, Issue(name, std::move(extensions), &authority));
  const auto write_key = [&subject](BIO* stream) {
    return PEM_write_bio_PrivateKey(stream, subject.key.get(), nullptr, nullptr, 0, nullptr,
                                    nullptr);
  };
  Certificates::Pair pair;
  FRAMETAP_ASSIGN(pair.certificate, CertificateText(subject));
  FRAMETAP_ASSIGN(pair.key, Pem(write_key));
  return pair;
}

}  // namespace

absl::StatusOr<Certificates> MakeCertificates(const std::vector<std::string>& hosts,
                                              const std::vector<std::string>& clients) {
  FRAMETAP_ASSIGN(const Subject authority,
                  Issue("Frametap CA",
                        {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                         {NID_key_usage, "critical,keyCertSign"}},
                        nullptr));
  const std::string names = absl::StrJoin(hosts, ",", [](std::string* out, const auto& host) {
    absl::StrAppend(out, IsIpAddress(host) ? "IP:" : "DNS:", host);
  });
  Certificates made;
  FRAMETAP_ASSIGN(made.authority, CertificateText(authority));
  FRAMETAP_ASSIGN(
      made.server,
      IssuePair("Frametap collector",
                {{NID_ext_key_usage, "serverAuth"}, {NID_subject_alt_name, names}}, authority));
  for (const std::string& client : clients) {
    FRAMETAP_ASSIGN(
        made.clients.emplace_back(),
        IssuePair("Frametap " + client, {{NID_ext_key_usage, "clientAuth"}}, authority));
  }
  return made;
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace frametap::cli
