#pragma once

#include <cpl_conv.h>
#include <cpl_minixml.h>
#include <cpl_string.h>
#include <gdal.h>
#include <gdal_alg.h>
#include <gdal_frmts.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>
#include <proj.h>

#include <memory>
#include <optional>
#include <string>

// GDAL and PROJ, loaded on first use: linking them would add 70 libraries to every start. Only
// src/geo includes this file.
namespace fcnseg {

// clang-format off
#define FCNSEG_GDAL_FUNCTIONS(X) \
  X(CPLDestroyXMLNode) X(CPLErrorReset) X(CPLEscapeString) X(CPLGetLastErrorMsg) \
  X(CPLGetThreadLocalConfigOption) X(CPLParseXMLString) \
  X(CPLPopErrorHandler) X(CPLPushErrorHandler) X(CPLQuietErrorHandler) \
  X(CPLSetThreadLocalConfigOption) X(CSLDestroy) X(VSIFree) \
  X(GDALClose) X(GDALCreateGCPTransformer) X(GDALCreateRPCTransformerV2) \
  X(GDALDestroyTransformer) X(GDALExtractRPCInfoV2) X(GDALGetGCPCount) \
  X(GDALGetGCPs) X(GDALGetGCPSpatialRef) X(GDALGetGeoTransform) X(GDALGetMaskBand) \
  X(GDALGetMaskFlags) X(GDALGetMetadata) X(GDALGetMetadataItem) X(GDALGetRasterBand) \
  X(GDALGetRasterColorInterpretation) X(GDALGetRasterCount) X(GDALGetRasterNoDataValue) \
  X(GDALGetRasterXSize) X(GDALGetRasterYSize) X(GDALGetSpatialRef) X(GDALOpenEx) X(GDALRasterIO) \
  X(GDALRegister_GTiff) X(GDALRegister_JPEG) X(GDALRegister_PNG) X(GDALSetGCPs) \
  X(GDALSetGeoTransform) X(GDALSetMetadata) X(GDALSetProjection) X(GDALUseTransformer) \
  X(OGR_G_AddGeometryDirectly) X(OGR_G_AddPoint_2D) X(OGR_G_CreateGeometry) \
  X(OGR_G_DestroyGeometry) X(OGR_G_GetGeometryCount) X(OGR_G_GetGeometryRef) \
  X(OGR_G_GetGeometryType) X(OGR_G_GetPointCount) X(OGR_G_GetX) X(OGR_G_GetY) \
  X(OGR_G_Difference) X(OGR_G_Intersection) X(OGR_G_Union) \
  X(OSRExportToWktEx) X(OSRGetAuthorityCode) X(OSRGetAuthorityName) X(OSRGetLinearUnits) \
  X(OSRGetPROJSearchPaths) X(OSRIsGeographic) X(OSRIsLocal) X(OSRSetPROJSearchPaths) \
  X(proj_context_create) X(proj_context_destroy) X(proj_context_set_enable_network) \
  X(proj_context_set_search_paths) X(proj_create) X(proj_create_crs_to_crs_from_pj) \
  X(proj_create_geocentric_crs_from_datum) X(proj_crs_get_datum_forced) \
  X(proj_crs_get_geodetic_crs) X(proj_destroy) X(proj_log_level) \
  X(proj_normalize_for_visualization) X(proj_trans)
// clang-format on

struct GdalApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define FCNSEG_DECLARE_POINTER(name) decltype(&::name) name = nullptr;
  // NOLINTNEXTLINE(readability-identifier-naming): the members have GDAL's names.
  FCNSEG_GDAL_FUNCTIONS(FCNSEG_DECLARE_POINTER)
#undef FCNSEG_DECLARE_POINTER
  std::string proj_data_directory;  // Empty if proj.db is not installed beside GDAL.
};

// Throws Error, without a file, if GDAL cannot be loaded.
[[nodiscard]] const GdalApi& GetGdal();

// Owns a GDAL or PROJ object through the function that destroys it.
template <typename T, typename Destroy>
[[nodiscard]] std::shared_ptr<T> MakeOwner(T* object, Destroy destroy) {
  return object == nullptr ? nullptr : std::shared_ptr<T>(object, destroy);
}

// Silences GDAL on this thread, and sets whether it uses .aux.xml files. No setting is global,
// since a host such as Python with rasterio may share the library.
class GdalScope {
 public:
  explicit GdalScope(bool use_aux_xml = true);
  ~GdalScope();
  GdalScope(const GdalScope&) = delete;
  GdalScope& operator=(const GdalScope&) = delete;

 private:
  std::optional<std::string> previous_option_;
};

}  // namespace fcnseg
