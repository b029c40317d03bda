fcnseg_library(predict
  SOURCES file_prediction.cc geojson_file.cc jobs.cc mask_tags.cc measurement_tables.cc object_files.cc objects.cc
          output_names.cc
          painter.cc predictor.cc probability_map.cc refinement.cc result_writer.cc sliding.cc
          strips.cc tiling.cc view_mean.cc views.cc
          labelme_file.cc polygons.cc
  PUBLIC fcnseg::graph fcnseg::image
  PRIVATE fcnseg::kernels)
fcnseg_test(predict SOURCES predict_test.cc)
