#include "modelfile/certificates.h"

#include "modelfile/download.h"

namespace fcnseg {

namespace fs = std::filesystem;

CertificateStore FindCertificateStore(const fs::path& root) {
  CertificateStore store{.directories = EnvironmentValue("SSL_CERT_DIR")};
  std::error_code ignored;
  for (const char* variable : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    const std::optional<std::string> path = EnvironmentValue(variable);
    if (!path) continue;
    (fs::is_directory(*path, ignored) ? store.directories : store.bundle_file) = path;
    return store;
  }
  for (const char* bundle : {
           "etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, Alpine
           "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL
           "etc/pki/tls/certs/ca-bundle.crt",
           "etc/ssl/ca-bundle.pem",  // SUSE
           "etc/ssl/cert.pem",
       }) {
    if (!fs::is_regular_file(root / bundle, ignored)) continue;
    store.bundle_file = (root / bundle).string();
    break;
  }
  if (const fs::path directory = root / "etc/ssl/certs";
      !store.directories && fs::is_directory(directory, ignored)) {
    store.directories = directory.string();
  }
  return store;
}

}  // namespace fcnseg
