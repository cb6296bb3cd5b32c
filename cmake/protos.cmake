# Compiles the .proto subsets with protobuf-c. src/wire/NAME.proto gives "wire/NAME.pb-c.h".
find_program(PROTOC_C protoc-c REQUIRED)
file(MAKE_DIRECTORY ${GENERATED})

# Sets `result` to the generated files. The other arguments are paths within src.
function(compile_protos result)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE paths)
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto$" "${GENERATED}/\\1.pb-c.c" OUTPUT_VARIABLE code)
  list(TRANSFORM code REPLACE "\\.c$" ".h" OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${code} ${headers}
    COMMAND ${PROTOC_C} -I${PROJECT_SOURCE_DIR}/src --c_out=${GENERATED} ${paths}
    DEPENDS ${paths}
    COMMENT "Compiling the .proto files"
    VERBATIM)
  set(${result} ${code} ${headers} PARENT_SCOPE)
endfunction()

file(GLOB PROTOS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/wire/*.proto)
compile_protos(PROTO_CODE ${PROTOS})
target_sources(trestle_library PRIVATE ${PROTO_CODE})
