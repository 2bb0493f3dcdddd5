add_executable(planning EXCLUDE_FROM_ALL planning.cc)
target_link_libraries(planning PRIVATE spillway_planner)
target_compile_options(planning PRIVATE ${part_flags})
