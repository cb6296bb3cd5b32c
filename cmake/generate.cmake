# Builds the generator and runs it on the declarations, rules and registries. It leaves an unchanged
# output alone, so an edit rebuilds only what it affects.
file(GLOB GENERATOR_SOURCES CONFIGURE_DEPENDS gen/*.c)
add_executable(trestle_generate ${GENERATOR_SOURCES})
target_link_libraries(trestle_generate PRIVATE trestle_base)

file(GLOB_RECURSE OPS_FILES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.ops)
file(GLOB_RECURSE RULES_FILES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.rules)
list(TRANSFORM RULES_FILES REPLACE "^src/(.*)$" "\\1.inc" OUTPUT_VARIABLE GENERATED_FILES)
list(APPEND GENERATED_FILES registry.h registry.c runtime/kernel_tables.inc)

# A file's dialect is the one that it names, or else its folder's.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${OPS_FILES})
foreach(path ${OPS_FILES})
  file(STRINGS ${path} dialects REGEX "^dialect ")
  list(TRANSFORM dialects REPLACE "^dialect +([a-z0-9_]+).*" "\\1")
  if(NOT dialects)
    string(REGEX REPLACE "^.*/([^/]+)/[^/]+$" "\\1" dialects ${path})
  endif()
  foreach(name ${dialects})
    list(APPEND GENERATED_FILES dialects/${name}/ids.h dialects/${name}/hooks.h dialects/${name}/ops.c)
  endforeach()
endforeach()
list(REMOVE_DUPLICATES GENERATED_FILES)
list(TRANSFORM GENERATED_FILES PREPEND ${GENERATED}/)

add_custom_command(
  OUTPUT ${GENERATED_FILES}
  COMMAND trestle_generate ${GENERATED} ${OPS_FILES} ${RULES_FILES} ${LIBRARY_SOURCES}
  DEPENDS trestle_generate ${OPS_FILES} ${RULES_FILES} ${LIBRARY_SOURCES}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating C from the declarations and rules"
  VERBATIM)
target_sources(trestle_library PRIVATE ${GENERATED_FILES})
