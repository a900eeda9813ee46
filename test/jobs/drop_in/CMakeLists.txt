cmake_minimum_required(VERSION 3.12)
project(exchange C CXX Fortran)
find_package(MPI REQUIRED)

configure_file(exchange.c exchange.cc COPYONLY)
add_executable(from_c exchange.c)
add_executable(from_cxx ${CMAKE_BINARY_DIR}/exchange.cc)
add_executable(from_fortran exchange.f90)
target_link_libraries(from_c MPI::MPI_C)
target_link_libraries(from_cxx MPI::MPI_CXX)
target_link_libraries(from_fortran MPI::MPI_Fortran)

# Older projects use these variables alone, and so miss the link flags.
add_executable(from_variables exchange.c)
target_include_directories(from_variables PRIVATE ${MPI_C_INCLUDE_DIRS})
target_link_libraries(from_variables ${MPI_C_LIBRARIES})
