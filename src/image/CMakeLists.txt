fcnseg_library(image
  SOURCES contact_sheet.cc decode.cc decoded.cc image_files.cc jpeg.cc mask.cc mask_alpha.cc npy.cc
          orientation.cc overlay.cc photo.cc png.cc png_rows.cc
          preprocess.cc resample.cc sample_range.cc tiff.cc tiff_axes.cc tiff_file.cc tiff_pages.cc
          geo_metadata.cc image_writer.cc tiff_raster.cc validity.cc
          signature.cc
  PUBLIC fcnseg::schema fcnseg::geo
  PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF libdeflate::libdeflate_shared pugixml::pugixml
          opencv_core opencv_imgproc opencv_imgcodecs)
fcnseg_test(image SOURCES image_test.cc)
