# What `cmake --install` copies, in three components: tools, mpi and library.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

foreach(name ${tool_names})
    set(component tools)
    if(name STREQUAL kfit-mpi)
        set(component mpi)
    endif()
    install(TARGETS ${name} COMPONENT ${component})
    install(FILES man/${name}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
    install(FILES ${PROJECT_BINARY_DIR}/completions/${name}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT ${component})
    install(FILES ${PROJECT_BINARY_DIR}/completions/_${name}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions COMPONENT ${component})
endforeach()
foreach(section 5 7)
    install(DIRECTORY man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT tools
            FILES_MATCHING PATTERN *.${section})
endforeach()
install(FILES README.md TYPE DOC COMPONENT tools)
install(DIRECTORY docs TYPE DOC COMPONENT tools)
install(DIRECTORY data DESTINATION ${CMAKE_INSTALL_DATADIR}/kernmach COMPONENT tools)

install(TARGETS kernmach EXPORT kernmach ARCHIVE COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kernmach TYPE INCLUDE COMPONENT library)
install(FILES man/kernmach.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3 COMPONENT library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernmach)
write_basic_package_version_file(kernmach-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT kernmach NAMESPACE kernmach:: FILE kernmach-config.cmake DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/kernmach-config-version.cmake DESTINATION ${package_folder} COMPONENT library)

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN dependency_link_flags " " pc_link_flags)
configure_file(cmake/kernmach.pc.in kernmach.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kernmach.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
