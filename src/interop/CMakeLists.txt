fcnseg_library(interop
  SOURCES archive.cc caffemodel.cc checkpoint.cc import.cc imported_classes.cc matching.cc
          onnx_builder.cc onnx_export.cc onnx_resolution.cc origins.cc pickle.cc pickled_tensors.cc
          published.cc recognition.cc seed.cc stored_config.cc torch_file.cc
  PUBLIC fcnseg::modelfile fcnseg::models
  PRIVATE libdeflate::libdeflate_shared libzip::zip ONNX::onnx_proto protobuf::libprotobuf)
target_compile_definitions(fcnseg_interop PRIVATE FCNSEG_VERSION="${PROJECT_VERSION}")
fcnseg_test(interop SOURCES checkpoint_test.cc seed_test.cc)
