# The one function that needs C++23, and so cannot share the precompiled headers.
add_library(spillway_resize STATIC resize.cc)
set_target_properties(spillway_resize PROPERTIES CXX_STANDARD 23)
target_include_directories(spillway_resize PUBLIC ${PROJECT_SOURCE_DIR})
