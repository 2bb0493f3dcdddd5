add_executable(toy_model EXCLUDE_FROM_ALL toy_model.cc)
target_link_libraries(toy_model PRIVATE spillway_program)
target_compile_options(toy_model PRIVATE ${part_flags})
