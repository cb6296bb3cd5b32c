# Builds src/kernels, and its tuned/ once for each instruction set.
file(GLOB KERNEL_SOURCES CONFIGURE_DEPENDS src/kernels/*.c)
target_sources(trestle_library PRIVATE ${KERNEL_SOURCES})

# Whole models run through these and the levels in every build type, so they are always optimised.
set_source_files_properties(${KERNEL_SOURCES} PROPERTIES COMPILE_OPTIONS -O2)

set_source_files_properties(src/kernels/tuned/pairs.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# The functions are long chains of dependent steps, which GCC interleaves only if it is asked to.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(src/kernels/tuned/activate.c src/kernels/tuned/f32_functions.c
                              PROPERTIES COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()

function(add_level name)
  file(GLOB sources CONFIGURE_DEPENDS src/kernels/tuned/*.c)
  add_library(trestle_${name} OBJECT ${sources})
  target_include_directories(trestle_${name} PRIVATE src)
  target_compile_definitions(trestle_${name} PRIVATE LEVEL_NAME=${name})
  target_compile_options(trestle_${name} PRIVATE -O2 -fno-math-errno -fno-trapping-math ${ARGN})
  target_link_libraries(trestle_${name} PRIVATE PkgConfig::DEPENDENCIES)
  # Checking each access of the unrolled loops would take minutes to compile.
  if(TRESTLE_SANITIZE OR TRESTLE_SANITIZE_THREADS)
    target_compile_options(trestle_${name} PRIVATE -O1 -fno-unroll-loops)
    target_compile_definitions(trestle_${name} PRIVATE UNROLL=)
  endif()
  target_sources(trestle_library PRIVATE $<TARGET_OBJECTS:trestle_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_level(avx2 -mavx2 -mfma -mf16c)
  add_level(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_level(neon)
endif()
