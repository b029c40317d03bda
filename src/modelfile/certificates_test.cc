#include "modelfile/certificates.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/atomic_file.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

TEST(CertificateStore, DefaultsToTheBundleOfTheDistribution) {
  for (const char* name :
       {"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    unsetenv(name);
  }
  for (const char* bundle : {"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt",
                             "etc/ssl/ca-bundle.pem"}) {
    const TemporaryFolder directory;
    const std::filesystem::path root = directory / "root";
    EXPECT_EQ(FindCertificateStore(root).bundle_file, std::nullopt);
    CreateFolder((root / bundle).parent_path());
    WriteFile(root / bundle, std::string_view("certificates"), IfExists::kFail);
    EXPECT_EQ(FindCertificateStore(root).bundle_file, (root / bundle).string());
  }
}

}  // namespace
}  // namespace fcnseg::testing
