include(${CMAKE_CURRENT_LIST_DIR}/Precompile.cmake)
set(common_headers algorithm chrono deque filesystem format fstream functional map random ranges set thread
                   nlohmann/json.hpp)
spillway_precompile(part_flags HEADERS ${common_headers})
spillway_precompile(cli_flags FLAGS -DCLI11_COMPILE HEADERS ${common_headers} CLI/CLI.hpp)
spillway_precompile(test_flags FLAGS -O0 HEADERS ${common_headers} gmock/gmock.h)

# spillway_part(NAME [OPTIMIZED_TESTS] [USES part...] [PUBLIC library...] [PRIVATE library...])
#
# Makes a library of the calling folder's sources, and a test program of those in tests/NAME. The test
# program links only what the part declares, so a call into any other part fails to link.
# Tests compile much faster unoptimised, but their copies of inline functions then slow the part down too.
function(spillway_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMIZED_TESTS" "" "USES;PUBLIC;PRIVATE")
  list(TRANSFORM arg_USES PREPEND spillway_)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  file(GLOB inner_parts */CMakeLists.txt)
  foreach(inner IN LISTS inner_parts)
    cmake_path(GET inner PARENT_PATH folder)
    file(GLOB_RECURSE theirs ${folder}/*.cc)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  add_library(spillway_${name} STATIC ${sources})
  target_compile_options(spillway_${name} PRIVATE ${part_flags})
  target_include_directories(spillway_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(spillway_${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cc)
  if(tests)
    add_executable(${name}_test ${tests})
    if(arg_OPTIMIZED_TESTS)
      target_compile_options(${name}_test PRIVATE ${part_flags})
    else()
      target_compile_options(${name}_test PRIVATE ${test_flags})
    endif()
    target_link_libraries(${name}_test PRIVATE spillway_${name} GTest::gmock GTest::gtest_main)
    # Optimised tests compute for minutes and read no clock, so they yield to tests that do.
    set(priority 0)
    if(arg_OPTIMIZED_TESTS)
      set(priority 15)
    endif()
    add_test(NAME ${name} COMMAND nice -n ${priority} $<TARGET_FILE:${name}_test> WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endfunction()
