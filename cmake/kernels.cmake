# Builds src/kernels, the tuned ones once for each instruction set.
file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS src/kernels/*.c)
file(GLOB TUNED_SOURCES CONFIGURE_DEPENDS src/kernels/tuned/*.c)
list(FILTER KERNEL_SOURCES EXCLUDE REGEX "/src/kernels/tuned/")
target_sources(trestle_library PRIVATE ${KERNEL_SOURCES})

# Whole models run through these in every build type, so they are always optimised.
file(GLOB OPTIMISED_SOURCES CONFIGURE_DEPENDS src/kernels/*.c src/kernels/plain/*.c)
set_source_files_properties(${OPTIMISED_SOURCES} PROPERTIES COMPILE_OPTIONS -O2)

function(add_instruction_set name)
  add_library(trestle_${name} OBJECT ${TUNED_SOURCES})
  target_include_directories(trestle_${name} PRIVATE src)
  target_compile_options(trestle_${name} PRIVATE -O2 ${ARGN})
  target_sources(trestle_library PRIVATE $<TARGET_OBJECTS:trestle_${name}>)
endfunction()

if(TUNED_SOURCES AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()
