#include "geo/gdal_api.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <vector>

#include "fcnseg/error.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAuxXmlOption = "GDAL_PAM_ENABLED";

[[noreturn]] void ThrowLoadError() {
  throw Error(
      {.cause = fmt::format("is a geospatial file, and GDAL cannot be loaded ({})", dlerror()),
       .remedy = "Put " FCNSEG_GDAL_SONAME " (conda-forge's libgdal-core) on "
                 "LD_LIBRARY_PATH. The GPU bundle does not include it."});
}

template <typename Pointer>
void LoadSymbol(void* library, const char* name, Pointer& pointer) {
  pointer = reinterpret_cast<Pointer>(dlsym(library, name));
  if (pointer == nullptr) ThrowLoadError();
}

// PROJ finds its database only through PROJ_DATA, which an environment sets when it is activated.
void LocateProjData(GdalApi& api) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(api.proj_create), &library) == 0) return;
  const fs::path directory = fs::absolute(library.dli_fname).parent_path() / "../share/proj";
  std::error_code ignored;
  if (!fs::exists(directory / "proj.db", ignored)) return;
  api.proj_data_directory = directory.string();
  const auto previous = MakeOwner(api.OSRGetPROJSearchPaths(), api.CSLDestroy);
  std::vector paths = {api.proj_data_directory.c_str()};
  for (char** path = previous.get(); path != nullptr && *path != nullptr; ++path) {
    paths.push_back(*path);
  }
  paths.push_back(nullptr);
  api.OSRSetPROJSearchPaths(paths.data());
}

GdalApi LoadGdal() {
  // The self-contained wheel's copy has a private name.
  void* library = dlopen("fcnseg-" FCNSEG_GDAL_SONAME, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) library = dlopen(FCNSEG_GDAL_SONAME, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) ThrowLoadError();
  GdalApi api;
#define FCNSEG_LOAD_SYMBOL(name) LoadSymbol(library, #name, api.name);
  FCNSEG_GDAL_FUNCTIONS(FCNSEG_LOAD_SYMBOL)
#undef FCNSEG_LOAD_SYMBOL
  api.CPLPushErrorHandler(api.CPLQuietErrorHandler);
  LocateProjData(api);
  api.GDALRegister_GTiff();
  api.GDALRegister_JPEG();
  api.GDALRegister_PNG();
  api.CPLPopErrorHandler();
  return api;
}

}  // namespace

const GdalApi& GetGdal() {
  static const GdalApi api = LoadGdal();
  return api;
}

GdalScope::GdalScope(bool use_aux_xml) {
  const GdalApi& gdal = GetGdal();
  if (const char* previous = gdal.CPLGetThreadLocalConfigOption(kAuxXmlOption, nullptr)) {
    previous_option_ = previous;
  }
  gdal.CPLSetThreadLocalConfigOption(kAuxXmlOption, use_aux_xml ? "YES" : "NO");
  gdal.CPLPushErrorHandler(gdal.CPLQuietErrorHandler);
  gdal.CPLErrorReset();
}

GdalScope::~GdalScope() {
  const GdalApi& gdal = GetGdal();
  gdal.CPLPopErrorHandler();
  gdal.CPLSetThreadLocalConfigOption(kAuxXmlOption,
                                     previous_option_ ? previous_option_->c_str() : nullptr);
}

}  // namespace fcnseg
