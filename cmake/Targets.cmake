# The three kinds of target: a folder's library, its tests and a program.

add_library(fcnseg_settings INTERFACE)
target_include_directories(fcnseg_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# Designated initialisers leave fields at their defaults on purpose.
target_compile_options(fcnseg_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
target_link_options(fcnseg_settings INTERFACE LINKER:--as-needed)

# A compiler takes up to 2 GB, and more jobs than cores gain nothing.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR jobs "${megabytes} / 2048 + 1")
if(jobs GREATER cores)
  set(jobs ${cores})
endif()
set_property(GLOBAL APPEND PROPERTY JOB_POOLS fcnseg_compile=${jobs})
set(CMAKE_JOB_POOL_COMPILE fcnseg_compile)

# fcnseg_library(name SOURCES ... [PUBLIC ...] [PRIVATE ...]) defines fcnseg::name.
function(fcnseg_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(fcnseg_${name} STATIC ${arg_SOURCES})
  add_library(fcnseg::${name} ALIAS fcnseg_${name})
  target_link_libraries(fcnseg_${name} PUBLIC fcnseg_settings ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# fcnseg_test(name SOURCES ... [LINK ...]) tests fcnseg::name.
function(fcnseg_test name)
  if(NOT FCNSEG_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE fcnseg::${name} ${arg_LINK} GTest::gmock_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       TEST_PREFIX ${name}.)
endfunction()

# fcnseg_program(name SOURCES ... LINK ...) builds bin/name.
function(fcnseg_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
