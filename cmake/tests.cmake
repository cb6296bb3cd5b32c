# Each tests/unit/NAME_test.c is a cmocka program. The target `unit_tests` builds them all.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

enable_testing()
add_custom_target(unit_tests)
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS tests/unit/*_test.c)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  target_link_libraries(${name} PRIVATE trestle_library PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# One test stands in for the allocator, to make it fail, and one for a pass, to make it wrong.
target_link_options(exhaustion_test PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc)
target_link_options(verification_test PRIVATE -Wl,--wrap=pass_named)

# Without libFuzzer, `fuzz` runs the files that it is given.
add_executable(fuzz EXCLUDE_FROM_ALL tests/fuzz/targets.c)
target_link_libraries(fuzz PRIVATE trestle_library)
target_compile_definitions(fuzz PRIVATE FUZZ_OPS="${PROJECT_SOURCE_DIR}/tests/fuzz/ops")
add_dependencies(unit_tests fuzz)
if(TRESTLE_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  target_sources(fuzz PRIVATE tests/fuzz/mutate.c tests/fuzz/mutate_ir.c tests/fuzz/mutate_text.c)
else()
  target_sources(fuzz PRIVATE tests/fuzz/replay.c)
endif()

# These are built elsewhere. Naming them here lets clang-tidy see them.
file(GLOB other_sources CONFIGURE_DEPENDS examples/*/*.c tests/fuzz/mutate*.c tests/python/*.c)
add_library(linted_only OBJECT EXCLUDE_FROM_ALL ${other_sources})
target_link_libraries(linted_only PRIVATE trestle_library)
target_include_directories(linted_only BEFORE PRIVATE include/dropin)
