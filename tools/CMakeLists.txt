add_library(spillway_program STATIC program.cc)
target_link_libraries(spillway_program PUBLIC spillway_net)
target_compile_options(spillway_program PRIVATE ${part_flags})

add_subdirectory(benchmarks/gateway ${PROJECT_BINARY_DIR}/benchmarks/gateway)
add_subdirectory(benchmarks/planning ${PROJECT_BINARY_DIR}/benchmarks/planning)
add_subdirectory(node ${PROJECT_BINARY_DIR}/node/tools)
add_subdirectory(sandbox/engine ${PROJECT_BINARY_DIR}/sandbox/engine)
