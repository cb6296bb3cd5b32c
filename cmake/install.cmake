# The libraries that programs link against, which export only the public API, and what is installed.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# One object of the whole library, in which all but the API is local.
set(PRELINKED ${PROJECT_BINARY_DIR}/trestle.o)
add_custom_command(
  OUTPUT ${PRELINKED}
  COMMAND ${CMAKE_LINKER} -r -o ${PRELINKED} --whole-archive $<TARGET_FILE:trestle_library>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${PRELINKED}
  DEPENDS trestle_library
  VERBATIM)
add_library(trestle_static STATIC ${PRELINKED})
add_library(trestle_shared SHARED ${PRELINKED})
add_dependencies(trestle_shared trestle_static)
set_target_properties(trestle_static trestle_shared PROPERTIES
                      OUTPUT_NAME trestle LINKER_LANGUAGE C)
target_link_libraries(trestle_shared PRIVATE PkgConfig::DEPENDENCIES Threads::Threads m)
target_link_options(trestle_shared PRIVATE -Wl,--no-undefined)

if(SKBUILD)
  # A wheel carries the libraries that it needs. DT_RPATH, unlike DT_RUNPATH, serves theirs too.
  set_target_properties(${EXECUTABLES} trestle_shared PROPERTIES
                        INSTALL_RPATH "$ORIGIN/../lib" LINK_FLAGS -Wl,--disable-new-dtags)
  install(TARGETS ${EXECUTABLES} trestle_shared RUNTIME_DEPENDENCY_SET needed
          RUNTIME DESTINATION trestle/bin LIBRARY DESTINATION trestle/lib)
  option(TRESTLE_BUNDLE "Copy the libraries into the wheel, rather than leave that to auditwheel" ON)
  if(TRESTLE_BUNDLE)
    install(RUNTIME_DEPENDENCY_SET needed LIBRARY DESTINATION trestle/lib
            PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|gcc_s|stdc\\+\\+)\\.so")
  endif()
  install(DIRECTORY include/tensorflow DESTINATION trestle/include)
  install(FILES python/_trestle_command.py DESTINATION .)
  return()
endif()

set_target_properties(trestle_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
install(TARGETS ${EXECUTABLES} trestle_shared trestle_static)
install(DIRECTORY include/trestle TYPE INCLUDE)
# Within our folder, where they cannot be taken for TensorFlow's own.
install(DIRECTORY include/tensorflow DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/trestle)
install(FILES packaging/trestle.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME trestle
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# Both find the rest from where they lie, so the prefix may be chosen at installation.
file(RELATIVE_PATH INCLUDE_FROM_LIB ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN DEPENDENCY_NAMES " " DEPENDENCY_LIST)
string(REPLACE ">=" " >= " PC_REQUIRES "${DEPENDENCY_LIST}")
list(TRANSFORM PLAIN_LIBRARIES PREPEND -l OUTPUT_VARIABLE PC_LIBS)
list(JOIN PC_LIBS " " PC_LIBS)
configure_file(packaging/trestle.pc.in trestle.pc @ONLY)
configure_file(packaging/trestle-config.cmake.in trestle-config.cmake @ONLY)
write_basic_package_version_file(trestle-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/trestle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/trestle-config.cmake
              ${PROJECT_BINARY_DIR}/trestle-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/trestle)
