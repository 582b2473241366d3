# The library as the Python package loads it, with ctypes. It uses nothing of Python's, so one build serves every version.
add_library(kernmach_python MODULE ${library_objects} python/native/columns.c python/native/listener.c
            python/native/results.c)
target_include_directories(kernmach_python PRIVATE include)
target_link_libraries(kernmach_python PRIVATE ${dependency_link_flags})
set_target_properties(kernmach_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
    install(TARGETS kernmach_python DESTINATION kernmach)
else() # for the tests and the benchmark, the build folder's python/ is a PYTHONPATH
    set(staged ${PROJECT_BINARY_DIR}/python/kernmach)
    set_target_properties(kernmach_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${staged})
    file(MAKE_DIRECTORY ${staged})
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/kernmach python/kernmach/*.py)
    foreach(module ${modules})
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/kernmach/${module} ${staged}/${module} SYMBOLIC)
    endforeach()
endif()
