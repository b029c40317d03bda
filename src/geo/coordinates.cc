#include "geo/coordinates.h"

#include <cmath>

#include "geo/gdal_api.h"
#include "geo/gdal_arguments.h"

namespace fcnseg {
namespace {

std::shared_ptr<void> CreateTransformer(const Georeference& georeference) {
  const GdalApi& gdal = GetGdal();
  const GdalScope scope;
  void* transformer = nullptr;
  if (!georeference.control_points.empty()) {
    const std::vector<GDAL_GCP> points = ToGdalPoints(georeference.control_points);
    constexpr int kAutomaticOrder = 0;
    transformer = gdal.GDALCreateGCPTransformer(static_cast<int>(points.size()), points.data(),
                                                kAutomaticOrder, FALSE);
  } else if (GDALRPCInfoV2 model{};
             gdal.GDALExtractRPCInfoV2(ToStringList(georeference.rpc).data(), &model) != 0) {
    constexpr double kPixelTolerance = 1e-4;
    transformer = gdal.GDALCreateRPCTransformerV2(&model, FALSE, kPixelTolerance, nullptr);
  }
  return MakeOwner(transformer, gdal.GDALDestroyTransformer);
}

}  // namespace

PixelTransformer::PixelTransformer(const Georeference& georeference) {
  if (georeference.empty()) return;
  if (georeference.transform) {
    transform_ = *georeference.transform;
  } else {
    transformer_ = CreateTransformer(georeference);
    if (!transformer_) return;
  }
  const MapPoint origin = Apply(0, 0);
  const MapPoint right = Apply(1, 0);
  const MapPoint below = Apply(0, 1);
  const double side_product = std::hypot(right.x - origin.x, right.y - origin.y) *
                              std::hypot(below.x - origin.x, below.y - origin.y);
  is_valid_ = std::abs(ComputeSignedArea(origin, right, below)) > 1e-6 * side_product;
  if (!is_valid_) *this = PixelTransformer({});
}

MapPoint PixelTransformer::Apply(double column, double row) const {
  if (!transformer_) {
    return {transform_[0] + transform_[1] * column + transform_[2] * row,
            transform_[3] + transform_[4] * column + transform_[5] * row};
  }
  double height = 0;
  int succeeded = 0;
  GetGdal().GDALUseTransformer(transformer_.get(), FALSE, 1, &column, &row, &height, &succeeded);
  return succeeded != 0 ? MapPoint{column, row} : MapPoint{NAN, NAN};
}

CrsTransformer::CrsTransformer(const std::string& source, const std::string& target) {
  const GdalApi& gdal = GetGdal();
  PJ_CONTEXT* const context = gdal.proj_context_create();
  context_ = MakeOwner(context, gdal.proj_context_destroy);
  gdal.proj_log_level(context, PJ_LOG_NONE);
  if (const char* directory = gdal.proj_data_directory.c_str(); *directory != '\0') {
    gdal.proj_context_set_search_paths(context, 1, &directory);
  }
  gdal.proj_context_set_enable_network(context, 0);

  const auto own = [&](PJ* object) { return MakeOwner(object, gdal.proj_destroy); };
  const auto source_crs = own(gdal.proj_create(context, source.c_str()));
  if (!source_crs) return;
  std::shared_ptr<PJ> target_crs;
  if (!target.empty()) {
    target_crs = own(gdal.proj_create(context, target.c_str()));
  } else if (const auto base = own(gdal.proj_crs_get_geodetic_crs(context, source_crs.get()))) {
    const auto datum = own(gdal.proj_crs_get_datum_forced(context, base.get()));
    target_crs = own(
        gdal.proj_create_geocentric_crs_from_datum(context, "Geocentric", datum.get(), "metre", 1));
  }
  if (!target_crs) return;
  const auto operation = own(gdal.proj_create_crs_to_crs_from_pj(
      context, source_crs.get(), target_crs.get(), nullptr, nullptr));
  if (operation) operation_ = own(gdal.proj_normalize_for_visualization(context, operation.get()));
}

MapPoint CrsTransformer::Apply(MapPoint point) const {
  const PJ_COORD result = GetGdal().proj_trans(static_cast<PJ*>(operation_.get()), PJ_FWD,
                                               {.v = {point.x, point.y, point.z, HUGE_VAL}});
  return {result.v[0], result.v[1], result.v[2]};
}

}  // namespace fcnseg
