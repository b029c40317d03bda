fcnseg_library(geo
  SOURCES alignment.cc antimeridian.cc coordinates.cc gdal_api.cc geo_dataset.cc ground_area.cc
          sidecars.cc
  PUBLIC fcnseg::base
  PRIVATE $<COMPILE_ONLY:GDAL::GDAL> ${CMAKE_DL_LIBS})
# GDAL and PROJ are loaded on demand, never linked.
target_compile_definitions(fcnseg_geo PRIVATE
  FCNSEG_GDAL_SONAME="$<TARGET_SONAME_FILE_NAME:GDAL::GDAL>")
