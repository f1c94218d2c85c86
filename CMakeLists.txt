cmake_minimum_required(VERSION 3.20)
project(virgo_inline LANGUAGES C CXX)

# Neither MPI nor libpython is linked: the host brings the one, and the loader opens the other.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

add_library(bridge MODULE bindings/bridge.cpp)
target_link_libraries(bridge PRIVATE pybind11::module)
target_compile_features(bridge PRIVATE cxx_std_17)
set_target_properties(bridge PROPERTIES OUTPUT_NAME virgo_bridge CXX_VISIBILITY_PRESET hidden)

add_library(virgo_inline SHARED bindings/loader.c)
target_link_libraries(virgo_inline PRIVATE ${CMAKE_DL_LIBS} m)
target_compile_definitions(virgo_inline PRIVATE VIRGO_BRIDGE_FILE="$<TARGET_FILE_NAME:bridge>")

foreach(target bridge virgo_inline)
  target_include_directories(${target} PRIVATE bindings/include)
  target_compile_options(${target} PRIVATE -Wall -Wextra)
endforeach()

install(TARGETS bridge virgo_inline LIBRARY DESTINATION virgo_inline/native)
install(DIRECTORY bindings/include bindings/cmake bindings/fortran bindings/opengadget3 bindings/gadget4
  DESTINATION virgo_inline/native)
