cmake_minimum_required(VERSION 4.4)
project(fcnseg_examples LANGUAGES CXX)

if(NOT TARGET fcnseg::fcnseg)
  find_package(fcnseg 0.6 REQUIRED)
endif()

add_executable(count_pixels count_pixels.cc)
target_link_libraries(count_pixels PRIVATE fcnseg::fcnseg)

if(TARGET fcnseg::train)
  add_executable(train_and_score train_and_score.cc)
  target_link_libraries(train_and_score PRIVATE fcnseg::fcnseg fcnseg::train)
endif()
