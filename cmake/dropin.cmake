# libtensorflowlite_c and libtensorflow, with their headers, in the folder dropin of the build. Each
# takes from the library only what it reaches.
set(DROPIN ${PROJECT_BINARY_DIR}/dropin)

include(CheckLinkerFlag)
check_linker_flag(C "-Wl,-z,pack-relative-relocs,--fatal-warnings" CAN_PACK_RELOCATIONS)

function(add_dropin name folder)
  file(GLOB sources CONFIGURE_DEPENDS src/dropin/${folder}/*.c)
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PRIVATE trestle_library)
  set(script ${PROJECT_SOURCE_DIR}/src/dropin/${folder}/exports.map)
  target_link_options(${name} PRIVATE -Wl,--version-script=${script},--gc-sections,--as-needed)
  if(CAN_PACK_RELOCATIONS) # That saves 1 MB, nearly all in the declarations of ops.
    target_link_options(${name} PRIVATE -Wl,-z,pack-relative-relocs)
  endif()
  if(NOT TRESTLE_SANITIZE AND NOT TRESTLE_SANITIZE_THREADS)
    target_link_options(${name} PRIVATE -Wl,--no-undefined)
  endif()
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${DROPIN} LINK_DEPENDS ${script})
endfunction()

add_dropin(tensorflowlite_c litert)
target_sources(tensorflowlite_c PRIVATE ${OPTION_SOURCES})
add_dropin(tensorflow tensorflow)
set_target_properties(tensorflow PROPERTIES SOVERSION 2)
# Programs may ask for the other half of TensorFlow too.
file(MAKE_DIRECTORY ${DROPIN})
foreach(link libtensorflow_framework.so libtensorflow_framework.so.2)
  file(CREATE_LINK libtensorflow.so.2 ${DROPIN}/${link} SYMBOLIC)
endforeach()

# What plugins use has a prefix in the library. Here it also gets TensorFlow's own names, and its
# headers lose the prefix.
file(GLOB plugin_headers CONFIGURE_DEPENDS include/tensorflow/c/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${plugin_headers})
set(aliases "")
foreach(path ${plugin_headers})
  file(READ ${path} text)
  string(REGEX MATCHALL "\nTRESTLE_TF\\([^,]+,[ \n]+TF_[A-Za-z0-9_]+" functions "${text}")
  list(TRANSFORM functions REPLACE "^.*[ \n](TF_[A-Za-z0-9_]+)$" "\\1")
  list(REMOVE_ITEM functions TF_AllocateTensor)
  foreach(function ${functions})
    string(APPEND aliases "--undefined=trestle_${function} --defsym=${function}=trestle_${function}\n")
  endforeach()
  get_filename_component(name ${path} NAME)
  string(REPLACE " __asm__(\"trestle_\" #name)" "" text "${text}")
  if(NOT name STREQUAL c_api.h)
    file(GENERATE OUTPUT ${DROPIN}/include/tensorflow/c/${name} CONTENT "${text}")
  endif()
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/tensorflow_aliases CONTENT "${aliases}")
target_link_options(tensorflow PRIVATE -Wl,@${PROJECT_BINARY_DIR}/tensorflow_aliases)
set_property(TARGET tensorflow APPEND PROPERTY LINK_DEPENDS ${PROJECT_BINARY_DIR}/tensorflow_aliases)
target_include_directories(tensorflow BEFORE PRIVATE include/dropin)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include/dropin include/dropin/*.h)
foreach(path ${headers})
  configure_file(include/dropin/${path} ${DROPIN}/include/${path} COPYONLY)
  # LiteRT has these under two paths.
  if(path MATCHES "^tensorflow/lite/c/(.*)")
    file(GENERATE OUTPUT ${DROPIN}/include/tensorflow/lite/core/c/${CMAKE_MATCH_1}
                  CONTENT "#include \"${path}\"\n")
  endif()
endforeach()

if(SKBUILD)
  set_target_properties(tensorflowlite_c tensorflow PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# They lie in a folder of their own, under pkg-config names of their own, unless they are to shadow
# the real ones.
if(TRESTLE_SHADOW_TENSORFLOW)
  set(libraries ${CMAKE_INSTALL_LIBDIR})
  set(includes ${CMAKE_INSTALL_INCLUDEDIR})
  set(package_prefix "")
else()
  set(libraries ${CMAKE_INSTALL_LIBDIR}/trestle/dropin)
  set(includes ${CMAKE_INSTALL_INCLUDEDIR}/trestle/dropin)
  set(package_prefix trestle-)
endif()
install(TARGETS tensorflowlite_c tensorflow LIBRARY DESTINATION ${libraries})
install(FILES ${DROPIN}/libtensorflow_framework.so ${DROPIN}/libtensorflow_framework.so.2
        DESTINATION ${libraries})
install(DIRECTORY ${DROPIN}/include/ DESTINATION ${includes})
file(RELATIVE_PATH DROPIN_LIBRARIES /${CMAKE_INSTALL_LIBDIR}/pkgconfig /${libraries})
file(RELATIVE_PATH DROPIN_INCLUDES /${CMAKE_INSTALL_LIBDIR}/pkgconfig /${includes})
foreach(DROPIN_NAME tensorflowlite_c tensorflow)
  configure_file(packaging/dropin.pc.in ${package_prefix}${DROPIN_NAME}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package_prefix}${DROPIN_NAME}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
