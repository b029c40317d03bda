# What other projects link, and what is installed. Each library is shared and exports only
# include/fcnseg, so that its users need none of its dependencies' headers.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# fcnseg_shared_library(target file export_name folders...) takes in those folders' libraries whole.
function(fcnseg_shared_library target file export_name)
  add_library(${target} SHARED)
  foreach(folder ${ARGN})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:fcnseg_${folder}>)
    target_link_libraries(${target} PRIVATE fcnseg_${folder})
  endforeach()
  # The public headers ask less of their users than the source does.
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${target} PROPERTIES
    LINKER_LANGUAGE CXX OUTPUT_NAME ${file} EXPORT_NAME ${export_name}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

set(programs fcnseg)
set(libraries fcnseg_shared)
fcnseg_shared_library(fcnseg_shared fcnseg fcnseg api base metrics predict)
add_library(fcnseg::fcnseg ALIAS fcnseg_shared)
if(FCNSEG_WITH_TORCH)
  list(APPEND programs fcnseg-torch)
  list(APPEND libraries fcnseg_train_shared)
  fcnseg_shared_library(fcnseg_train_shared fcnseg_train train train)
  target_link_libraries(fcnseg_train_shared PUBLIC fcnseg_shared)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# A wheel holds the programs and the Python module, which have the libraries linked in.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_LIBDIR ${SKBUILD_DATA_DIR}/lib)
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
  set_target_properties(${libraries} PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/fcnseg)
  set_target_properties(${libraries} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ${libraries} EXPORT fcnseg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT fcnseg NAMESPACE fcnseg:: FILE fcnsegConfig.cmake DESTINATION ${package})
  # Source that asks for an earlier minor version still builds; only binaries need the same one.
  write_basic_package_version_file(fcnsegConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/fcnsegConfigVersion.cmake DESTINATION ${package})
  install(DIRECTORY include/fcnseg TYPE INCLUDE)
endif()
install(TARGETS ${programs})
install(DIRECTORY recipes DESTINATION ${CMAKE_INSTALL_DATADIR}/fcnseg)
if(TARGET fcnseg_mpi)
  install(TARGETS fcnseg_mpi)
endif()
