cmake_minimum_required(VERSION 4.4)
project(busiest LANGUAGES C CXX)

find_package(frametap 0.1 REQUIRED)

add_executable(busiest busiest.cc)
target_link_libraries(busiest PRIVATE frametap::client)
