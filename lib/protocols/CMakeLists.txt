spillway_part(protocols USES text PRIVATE protobuf::libprotobuf-lite)

add_executable(protocols_fuzz EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/protocols/fuzz/fuzz.cc)
target_link_libraries(protocols_fuzz PRIVATE spillway_protocols)
target_link_options(protocols_fuzz PRIVATE -fsanitize=fuzzer)
target_compile_options(protocols_fuzz PRIVATE ${part_flags})
