#pragma once

#include <opencv2/core.hpp>

#include "base/raster.h"

namespace fcnseg {

// Shares the raster's memory. OpenCV has no read-only matrix, so the caller keeps the const.
template <typename T>
[[nodiscard]] cv::Mat AsMat(const Raster<T>& raster) {
  return {raster.size.height, raster.size.width,
          CV_MAKETYPE(cv::traits::Depth<T>::value, raster.channels),
          const_cast<T*>(raster.values.data())};
}

}  // namespace fcnseg
