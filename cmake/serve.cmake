# The server, which `trestle serve` runs. All but its main function is a library, for the fuzzer.
pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd libnghttp2)
compile_protos(SERVING_CODE serve/serving.proto)

file(GLOB SERVE_SOURCES CONFIGURE_DEPENDS src/serve/*.c)
list(FILTER SERVE_SOURCES EXCLUDE REGEX "/main\\.c$")
add_library(trestle_serving OBJECT ${SERVE_SOURCES} ${SERVING_CODE})
target_link_libraries(trestle_serving PUBLIC trestle_library PkgConfig::HTTP)

add_executable(trestle-serve src/serve/main.c $<TARGET_OBJECTS:trestle_serving>)
target_link_libraries(trestle-serve PRIVATE PkgConfig::HTTP)
link_as_host(trestle-serve)
list(APPEND EXECUTABLES trestle-serve)
