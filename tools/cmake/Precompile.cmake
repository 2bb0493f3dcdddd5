# spillway_precompile(RESULT [FLAGS flag...] HEADERS header...)
#
# Precompiles libraries' headers, which take most of a source's compile time, and sets RESULT to the flags that
# use them. They depend on the environment alone, so they are kept in it: every build folder then compiles with
# the same file, and shares ccache's results.
function(spillway_precompile result)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FLAGS;HEADERS")
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}} -std=c++20 -pthread")
  file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
  cmake_path(GET compiler PARENT_PATH programs)
  string(SHA1 key "${flags} ${arg_FLAGS} ${arg_HEADERS} ${CMAKE_CXX_COMPILER_VERSION} ${nlohmann_json_VERSION} ${GTest_VERSION} ${CLI11_VERSION}")
  cmake_path(SET stem NORMALIZE ${programs}/../precompiled/${key})

  if(NOT EXISTS ${stem}.pch)
    list(TRANSFORM arg_HEADERS REPLACE ".+" "#include <\\0>\n")
    # Nearly every source instantiates these templates, which is as slow as reading them.
    file(WRITE ${stem}.h ${arg_HEADERS}
         "inline auto Instantiated() { return std::format(\"{}{}\", nlohmann::json{{\"\", 1}}.dump(), 1.0); }\n")
    execute_process(
      COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${arg_FLAGS} -fpch-instantiate-templates -Xclang -fno-pch-timestamp
              -c -x c++-header ${stem}.h -o ${stem}.pch
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${result} ${arg_FLAGS} -pthread "SHELL:-include-pch \"${stem}.pch\"" PARENT_SCOPE)
endfunction()
