fcnseg_library(modelfile
  SOURCES certificates.cc checksum.cc download.cc download_cache.cc http_request.cc hub.cc
          hub_environment.cc model_file.cc partial_download.cc safetensors.cc stored_tensor.cc
  PUBLIC fcnseg::graph fcnseg::schema
  PRIVATE CURL::libcurl OpenSSL::Crypto)
fcnseg_test(modelfile SOURCES certificates_test.cc modelfile_test.cc)
