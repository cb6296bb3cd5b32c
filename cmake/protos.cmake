# Compiles the .proto subsets with protobuf-c. src/wire/NAME.proto gives "wire/NAME.pb-c.h".
find_program(PROTOC_C protoc-c REQUIRED)
file(GLOB PROTOS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/wire/*.proto)
list(TRANSFORM PROTOS PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE PROTO_PATHS)
list(TRANSFORM PROTOS REPLACE "(.*)\\.proto$" "${GENERATED}/\\1.pb-c.c" OUTPUT_VARIABLE PROTO_CODE)
list(TRANSFORM PROTO_CODE REPLACE "\\.c$" ".h" OUTPUT_VARIABLE PROTO_HEADERS)
file(MAKE_DIRECTORY ${GENERATED})
add_custom_command(
  OUTPUT ${PROTO_CODE} ${PROTO_HEADERS}
  COMMAND ${PROTOC_C} -I${PROJECT_SOURCE_DIR}/src --c_out=${GENERATED} ${PROTO_PATHS}
  DEPENDS ${PROTO_PATHS}
  COMMENT "Compiling the .proto files"
  VERBATIM)
target_sources(trestle_library PRIVATE ${PROTO_CODE} ${PROTO_HEADERS})
