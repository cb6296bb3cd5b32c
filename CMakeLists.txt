cmake_minimum_required(VERSION 3.25)
project(trestle VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions state invariants of our own code. Only Debug and sanitizer builds check them.
set(CMAKE_C_FLAGS_RELEASE "-O2")

option(TRESTLE_TEXT "Run regular expressions and case mapping, with PCRE2 and libunistring" ON)
option(TRESTLE_IMAGES "Decode and encode images, with libjpeg-turbo, libpng, giflib and libwebp" ON)
option(TRESTLE_WERROR "Treat warnings as errors" OFF)
option(TRESTLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TRESTLE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(TRESTLE_FUZZ "Link the fuzz targets with libFuzzer, which needs clang" OFF)

add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes)
add_compile_options(-fopenmp-simd)
add_compile_definitions(_GNU_SOURCE TRESTLE_VERSION="${PROJECT_VERSION}")
if(TRESTLE_WERROR)
  add_compile_options(-Werror)
endif()
if(TRESTLE_FUZZ)
  # Tracing comparisons, most of which are the sanitizers' own, would take half of the time.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,indirect-calls)
  add_compile_definitions(TRESTLE_FUZZ)
endif()
if(TRESTLE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(TRESTLE_SANITIZE)
  add_link_options(-fsanitize=address,undefined)
elseif(TRESTLE_SANITIZE_THREADS)
  add_compile_options(-O0 -g1 -fsanitize=thread) # Its few tests are quicker than optimising.
  add_link_options(-fsanitize=thread)
elseif(CMAKE_BUILD_TYPE STREQUAL Release)
  add_compile_definitions(NDEBUG)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(DEPENDENCY_NAMES jansson libbrotlidec libisal libprotobuf-c libxxhash libzip sleef snappy)
set(PLAIN_LIBRARIES "") # Those that need no flags, and that pkg-config may not know.
if(TRESTLE_TEXT)
  find_library(UNISTRING unistring REQUIRED)
  list(APPEND DEPENDENCY_NAMES libpcre2-8>=10.40)
  list(APPEND PLAIN_LIBRARIES unistring)
endif()
if(TRESTLE_IMAGES)
  foreach(name gif jpeg png webpdemux webp)
    find_library(${name}_LIBRARY ${name} REQUIRED)
    list(APPEND PLAIN_LIBRARIES ${name})
  endforeach()
endif()
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET ${DEPENDENCY_NAMES})
target_link_libraries(PkgConfig::DEPENDENCIES INTERFACE ${PLAIN_LIBRARIES})

set(GENERATED ${PROJECT_BINARY_DIR}/generated)

# The generator uses src/base too, so that folder is built apart.
file(GLOB BASE_SOURCES CONFIGURE_DEPENDS src/base/*.c)
add_library(trestle_base OBJECT ${BASE_SOURCES})
target_include_directories(trestle_base PUBLIC src)
target_link_libraries(trestle_base PUBLIC PkgConfig::DEPENDENCIES Threads::Threads m)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "^${PROJECT_SOURCE_DIR}/src/(base|cli|kernels)/")
if(TRESTLE_TEXT)
  set_property(SOURCE src/convert/exec_to_program/unsupported.c
                      src/convert/to_exec/lower.c
                      tests/unit/exhaustion_test.c
               APPEND PROPERTY COMPILE_DEFINITIONS TRESTLE_TEXT)
else()
  list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "^${PROJECT_SOURCE_DIR}/src/runtime/unicode/")
endif()
if(TRESTLE_IMAGES)
  set_property(SOURCE src/convert/exec_to_program/unsupported.c
                      src/convert/to_exec/lower.c
               APPEND PROPERTY COMPILE_DEFINITIONS TRESTLE_IMAGES)
else()
  list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "^${PROJECT_SOURCE_DIR}/src/runtime/images/")
endif()
add_library(trestle_library STATIC ${LIBRARY_SOURCES})
target_include_directories(trestle_library PUBLIC include ${GENERATED})
target_link_libraries(trestle_library PUBLIC trestle_base)

include(cmake/protos.cmake)
include(cmake/generate.cmake)
include(cmake/kernels.cmake)

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
add_executable(trestle ${CLI_SOURCES})
# Plugins call functions that nothing in the executable does.
target_link_libraries(trestle PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,trestle_library>")
target_link_options(trestle PRIVATE -Wl,--export-dynamic-symbol=trestle_TF_*)

include(cmake/install.cmake)
include(cmake/tests.cmake)
