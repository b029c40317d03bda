# Unit tests lie beside their sources. These run the built programs, as a user does.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
if(NOT FCNSEG_BUILD_PYTHON)
  list(FILTER suites EXCLUDE REGEX test_python)
endif()
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME program.${name} COMMAND Python::Interpreter -m pytest --quiet ${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(program.${name} PROPERTIES ENVIRONMENT FCNSEG=$<TARGET_FILE:fcnseg>)
endforeach()
# Open MPI does not free all that it allocates.
set_property(TEST program.test_limits program.test_ranks
             APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
