# Finds the libraries, and sets dependency_compile_flags and dependency_link_flags.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(KERNMACH_NEEDS REQUIRED IMPORTED_TARGET openblas lapacke nlopt mpfr sleef jansson libutf8proc zlib
                  libprotobuf-c)

set(dependency_compile_flags ${KERNMACH_NEEDS_CFLAGS})

# Plain flags, and not imported targets, so that the tools, the pkg-config file and the CMake package all link alike.
set(dependency_link_flags)
foreach(library ${KERNMACH_NEEDS_LINK_LIBRARIES})
    cmake_path(GET library PARENT_PATH folder)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND dependency_link_flags -L${folder} -Wl,-rpath,${folder})
    endif()
    string(REGEX REPLACE "^.*/lib([^/]+)\\.(so|a)$" "\\1" name ${library})
    list(APPEND dependency_link_flags -l${name})
endforeach()
list(APPEND dependency_link_flags -lm ${CMAKE_THREAD_LIBS_INIT} -l${CMAKE_DL_LIBS})
list(REMOVE_DUPLICATES dependency_link_flags)
