# libkernmach.so. The soname's number rises only when a released function goes or changes its meaning.
file(GLOB public_headers CONFIGURE_DEPENDS include/kernmach/*.h)
set(version_script ${PROJECT_BINARY_DIR}/kernmach.map)
add_custom_command(OUTPUT ${version_script}
                   COMMAND ${CMAKE_COMMAND} -DHEADERS=${PROJECT_SOURCE_DIR}/include/kernmach -DOUTPUT=${version_script}
                           -P ${CMAKE_CURRENT_LIST_DIR}/export_list.cmake
                   DEPENDS ${public_headers} ${CMAKE_CURRENT_LIST_DIR}/export_list.cmake
                   VERBATIM)

add_library(kernmach_shared SHARED ${library_objects} ${version_script})
add_library(kernmach::shared ALIAS kernmach_shared)
target_include_directories(kernmach_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(kernmach_shared PRIVATE ${dependency_link_flags})
# A function that is declared but not defined fails the link.
target_link_options(kernmach_shared PRIVATE LINKER:--version-script=${version_script} LINKER:--no-undefined-version)
set_target_properties(kernmach_shared PROPERTIES OUTPUT_NAME kernmach EXPORT_NAME shared VERSION ${PROJECT_VERSION}
                                                 SOVERSION 0 LINK_DEPENDS ${version_script})
if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(kernmach_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
