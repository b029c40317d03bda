find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(fcnseg_python NB_DOMAIN fcnseg NB_SUPPRESS_WARNINGS module.cc)
target_link_libraries(fcnseg_python PRIVATE fcnseg::api)
target_compile_definitions(fcnseg_python PRIVATE FCNSEG_VERSION="${PROJECT_VERSION}")
# With build/python on PYTHONPATH, the package runs from the checkout.
set_target_properties(fcnseg_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY fcnseg)
file(GLOB sources CONFIGURE_DEPENDS fcnseg/*.py fcnseg/*.pyi fcnseg/py.typed)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  configure_file(${source} fcnseg/${name} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS fcnseg_python LIBRARY DESTINATION fcnseg)
elseif(FCNSEG_INSTALL_PYTHONDIR)
  install(TARGETS fcnseg_python LIBRARY DESTINATION ${FCNSEG_INSTALL_PYTHONDIR}/fcnseg)
  install(FILES ${sources} DESTINATION ${FCNSEG_INSTALL_PYTHONDIR}/fcnseg)
endif()
