#include "geo/geo_dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/mapped_file.h"
#include "base/problems.h"
#include "base/text.h"
#include "geo/coordinates.h"
#include "geo/gdal_api.h"
#include "geo/gdal_arguments.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void ThrowReadError() {
  throw Error(
      {.cause = fmt::format("is corrupt or truncated (GDAL: {})", GetGdal().CPLGetLastErrorMsg()),
       .remedy = "Copy or export it again, or remove it."});
}

// GDAL looks for related files only among `siblings`. It would open an .ovr, .aux or .msk file with
// any driver that the host has registered, and a VRT file of that name can refer to any address.
void* OpenDataset(const std::string& name, const std::vector<std::string>& siblings,
                  unsigned access = GDAL_OF_READONLY) {
  constexpr const char* kDrivers[] = {"GTiff", "JPEG", "PNG", nullptr};
  return GetGdal().GDALOpenEx(name.c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR | access,
                              kDrivers, nullptr, ToStringList(siblings).data());
}

std::shared_ptr<void> OpenForReading(const std::string& name,
                                     const std::vector<std::string>& siblings) {
  void* const dataset = OpenDataset(name, siblings);
  if (dataset == nullptr) ThrowReadError();
  return MakeOwner(dataset, [](void* handle) {
    const GdalScope scope;
    GetGdal().GDALClose(handle);
  });
}

// GDAL would silently pass over a file that does not parse.
void CheckAuxXml(const fs::path& file) {
  const GdalApi& gdal = GetGdal();
  const auto root =
      MakeOwner(gdal.CPLParseXMLString(ReadText(file).c_str()), gdal.CPLDestroyXMLNode);
  if (!root) ThrowReadError();
  for (std::vector<const CPLXMLNode*> pending = {root.get()}; !pending.empty();) {
    const CPLXMLNode* const node = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    if (node->eType == CXT_Text) RejectFileReferences(node->pszValue);
    pending.insert(pending.end(), {node->psNext, node->psChild});
  }
}

Size GetSize(void* dataset) {
  return {GetGdal().GDALGetRasterXSize(dataset), GetGdal().GDALGetRasterYSize(dataset)};
}

std::vector<void*> ListBands(void* dataset) {
  std::vector<void*> bands;
  for (int number = 1; number <= GetGdal().GDALGetRasterCount(dataset); ++number) {
    bands.push_back(GetGdal().GDALGetRasterBand(dataset, number));
  }
  return bands;
}

std::optional<double> GetNoData(void* band) {
  int is_set = 0;
  const double value = GetGdal().GDALGetRasterNoDataValue(band, &is_set);
  return is_set != 0 ? std::optional(value) : std::nullopt;
}

// A pixel is valid where any of the `masks` is not 0.
Image ReadMaskUnion(const std::vector<void*>& masks, Rect window) {
  const GdalApi& gdal = GetGdal();
  const auto [width, height] = window.size;
  Image valid(window.size);
  Image samples(window.size);
  for (void* const mask : masks) {
    if (gdal.GDALRasterIO(mask, GF_Read, window.left, window.top, width, height,
                          samples.values.data(), width, height, GDT_Byte, 0, 0) != CE_None) {
      ThrowReadError();
    }
    std::ranges::transform(valid.values, samples.values, valid.values.begin(), std::bit_or());
  }
  return valid;
}

Image ReadMaskFile(const fs::path& file, Size image_size, Rect window) {
  const auto dataset = OpenForReading(fs::absolute(file), {file.filename()});
  if (const Size size = GetSize(dataset.get()); size != image_size) {
    throw Error(
        {.cause = fmt::format("is {}, but its image is {}", ToString(size), ToString(image_size)),
         .remedy = "Export the image again, or remove this mask file."});
  }
  return ReadMaskUnion(ListBands(dataset.get()), window);
}

void ReadCrs(OGRSpatialReferenceH crs, Georeference& georeference) {
  const GdalApi& gdal = GetGdal();
  constexpr const char* kOptions[] = {"FORMAT=WKT2_2019", "MULTILINE=NO", nullptr};
  char* text = nullptr;
  if (crs != nullptr) gdal.OSRExportToWktEx(crs, &text, kOptions);
  const auto owner = MakeOwner(text, gdal.VSIFree);
  if (text == nullptr) return;
  RejectFileReferences(text);
  georeference.crs = text;
  const char* const authority = gdal.OSRGetAuthorityName(crs, nullptr);
  const char* const code = gdal.OSRGetAuthorityCode(crs, nullptr);
  if (authority != nullptr && code != nullptr) {
    georeference.crs_code = fmt::format("{}:{}", authority, code);
  }
  georeference.meters_per_unit =
      gdal.OSRIsGeographic(crs) != 0 ? 0 : gdal.OSRGetLinearUnits(crs, nullptr);
}

void SetGeoreference(void* dataset, const Georeference& georeference) {
  const GdalApi& gdal = GetGdal();
  const char* const crs = georeference.crs.c_str();
  if (auto transform = georeference.transform) {
    gdal.GDALSetGeoTransform(dataset, transform->data());
    if (*crs != '\0') gdal.GDALSetProjection(dataset, crs);
  } else if (!georeference.control_points.empty()) {
    const std::vector<GDAL_GCP> points = ToGdalPoints(georeference.control_points);
    gdal.GDALSetGCPs(dataset, static_cast<int>(points.size()), points.data(), crs);
  }
  if (!georeference.rpc.empty()) {
    gdal.GDALSetMetadata(dataset, ToStringList(georeference.rpc).data(), "RPC");
  }
}

}  // namespace

GeoDataset::GeoDataset(const fs::path& file, const Sidecars& sidecars,
                       std::uint64_t directory_offset)
    : mask_file_(sidecars.mask) {
  const GdalScope scope;
  if (const fs::path& xml = sidecars.aux_xml; !xml.empty()) Blaming(xml, [&] { CheckAuxXml(xml); });
  // GDAL would take a relative name such as "GTIFF_RAW:a.tif" for its own syntax.
  std::string name = fs::absolute(file);
  if (directory_offset != 0) name = fmt::format("GTIFF_DIR:off:{}:{}", directory_offset, name);
  std::vector<std::string> siblings = {file.filename()};
  for (const fs::path& sidecar : {sidecars.world_file, sidecars.aux_xml}) {
    if (!sidecar.empty()) siblings.push_back(sidecar.filename());
  }
  dataset_ = OpenForReading(name, siblings);
}

Georeference GeoDataset::ReadGeoreference() const {
  const GdalApi& gdal = GetGdal();
  const GdalScope scope;
  void* const dataset = dataset_.get();
  Georeference georeference;
  for (CSLConstList item = gdal.GDALGetMetadata(dataset, "RPC");
       item != nullptr && *item != nullptr; ++item) {
    georeference.rpc.emplace_back(*item);
  }
  if (std::array<double, 6> transform{};
      gdal.GDALGetGeoTransform(dataset, transform.data()) == CE_None) {
    georeference.transform = transform;
    ReadCrs(gdal.GDALGetSpatialRef(dataset), georeference);
  } else if (const int count = gdal.GDALGetGCPCount(dataset); count > 0) {
    for (const GDAL_GCP& point : std::span(gdal.GDALGetGCPs(dataset), count)) {
      georeference.control_points.push_back(
          {point.dfGCPPixel, point.dfGCPLine, point.dfGCPX, point.dfGCPY, point.dfGCPZ});
    }
    ReadCrs(gdal.GDALGetGCPSpatialRef(dataset), georeference);
  } else if (!georeference.rpc.empty()) {
    georeference.crs = SRS_WKT_WGS84_LAT_LONG;
    georeference.crs_code = kWgs84Code;
    georeference.meters_per_unit = 0;
  }
  return georeference;
}

GeoValidity GeoDataset::ReadValidity(Rect window) const {
  const GdalApi& gdal = GetGdal();
  const GdalScope scope;
  std::vector<void*> bands = ListBands(dataset_.get());
  std::erase_if(bands, [&](void* band) {
    return gdal.GDALGetRasterColorInterpretation(band) == GCI_AlphaBand;
  });
  if (bands.empty()) return {};
  GeoValidity validity{.no_data = GetNoData(bands[0])};
  const bool has_one_value = std::ranges::all_of(bands, [&](void* band) {
    const std::optional<double> value = GetNoData(band);
    return value == validity.no_data ||
           (std::isnan(value.value_or(0)) && std::isnan(validity.no_data.value_or(0)));
  });
  if (!has_one_value) validity.no_data.reset();
  if (!mask_file_.empty()) {
    validity.valid = Blaming(
        mask_file_, [&] { return ReadMaskFile(mask_file_, GetSize(dataset_.get()), window); });
    return validity;
  }
  // GDAL's search for a mask band would open this file.
  if (const char* path = gdal.GDALGetMetadataItem(dataset_.get(), "OVERVIEW_FILE", "OVERVIEWS")) {
    throw Error({.cause = fmt::format("refers to another file (OVERVIEW_FILE={})", path),
                 .remedy = "Remove that metadata item, or copy the image with gdal_translate."});
  }
  const int flags = gdal.GDALGetMaskFlags(bands[0]);
  const bool has_shared_mask = (flags & GMF_PER_DATASET) != 0 && (flags & GMF_ALPHA) == 0;
  if (!has_shared_mask && has_one_value) return validity;
  if (has_shared_mask) bands.resize(1);
  for (void*& band : bands) band = gdal.GDALGetMaskBand(band);
  validity.valid = ReadMaskUnion(bands, window);
  return validity;
}

void RejectFileReferences(std::string_view text) {
  std::string compact = Lowercase(text);
  std::erase_if(compact, [](unsigned char c) { return c <= ' '; });
  for (const char* key : {"init=", "grids=", "+file=", "+model=", "parameterfile", "proj4_grids"}) {
    for (std::size_t start = compact.find(key); start != std::string::npos;) {
      const std::size_t end = compact.find_first_of("/\\]", start);
      if (end != std::string::npos && compact[end] != ']') {
        throw Error({.cause = fmt::format("has a CRS that refers to another file ({})",
                                          compact.substr(start, 80)),
                     .remedy = "Assign a CRS without a path or URL, such as an EPSG code."});
      }
      start = compact.find(key, end);
    }
  }
}

std::string WriteGeoreference(const fs::path& tiff, const Georeference& georeference) {
  const GdalApi& gdal = GetGdal();
  const GdalScope scope(false);
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    throw Error({.cause = fmt::format("cannot be written (GDAL: {})", gdal.CPLGetLastErrorMsg()),
                 .remedy = "Check the directory's permissions and free space."});
  };
  const std::string name = fs::absolute(tiff);
  void* const dataset = OpenDataset(name, {tiff.filename()}, GDAL_OF_UPDATE);
  require(dataset != nullptr);
  SetGeoreference(dataset, georeference);
  require(gdal.GDALClose(dataset) == CE_None);

  // Reading back catches a failed write that GDAL does not report.
  const auto written = MakeOwner(OpenDataset(name, {tiff.filename()}), gdal.GDALClose);
  require(written != nullptr);
  if (!georeference.transform) {
    require(gdal.GDALGetGCPCount(written.get()) == std::ssize(georeference.control_points));
    return "";
  }
  constexpr std::array<double, 6> kIdentity = {0, 1, 0, 0, 0, 1};  // GDAL does not store it.
  std::array<double, 6> transform{};
  require(gdal.GDALGetGeoTransform(written.get(), transform.data()) == CE_None ||
          georeference.transform == kIdentity);
  void* const crs = gdal.GDALGetSpatialRef(written.get());
  if (georeference.crs.empty() || (crs != nullptr && gdal.OSRIsLocal(crs) == 0) ||
      georeference.crs.starts_with("ENGCRS")) {
    return "";
  }
  const auto escaped =
      MakeOwner(gdal.CPLEscapeString(georeference.crs.c_str(), -1, CPLES_XML), gdal.VSIFree);
  return fmt::format("<PAMDataset>\n  <SRS>{}</SRS>\n</PAMDataset>\n", escaped.get());
}

}  // namespace fcnseg
