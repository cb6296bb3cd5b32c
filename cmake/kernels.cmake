# Builds src/kernels, its tuned/ once for each instruction set, and its integer/ once for each kind of
# dot product.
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

function(add_copy folder level integer_level)
  set(name ${folder}_${integer_level})
  file(GLOB sources CONFIGURE_DEPENDS src/kernels/${folder}/*.c)
  add_library(trestle_${name} OBJECT ${sources})
  target_include_directories(trestle_${name} PRIVATE src)
  target_compile_definitions(trestle_${name} PRIVATE LEVEL_NAME=${level}
                                                     INTEGER_LEVEL_NAME=${integer_level})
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
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
  add_copy(tuned avx2 avx2 ${avx2})
  add_copy(tuned avx512 avx512 ${avx512})
  add_copy(integer avx2 avx2 ${avx2})
  add_copy(integer avx2 avxvnni ${avx2} -mavxvnni)
  add_copy(integer avx512 avx512 ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_copy(tuned neon neon)
  add_copy(integer neon neon)
  add_copy(integer neon dotprod -march=armv8.2-a+dotprod)
  add_copy(integer neon i8mm -march=armv8.2-a+dotprod+i8mm)
endif()
