fcnseg_library(schema
  SOURCES class_names.cc known_datasets.cc label_json.cc label_table.cc
          paddle_config.cc paddle_settings.cc pipeline.cc preprocessing.cc recipe.cc
          settings_file.cc spelling.cc yaml_file.cc
  PUBLIC fcnseg::base nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)

# The recipes are built in, so that every kind of package finds them by name.
file(GLOB recipes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/recipes/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipes})
set(rows "")
foreach(recipe ${recipes})
  cmake_path(GET recipe STEM name)
  file(READ ${recipe} text)
  string(APPEND rows "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT built_in_recipes.inc CONTENT "@rows@" @ONLY)
set_property(SOURCE settings_file.cc PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

fcnseg_test(schema SOURCES paddle_test.cc schema_test.cc)
