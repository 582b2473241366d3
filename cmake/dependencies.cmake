# Finds the libraries, and sets dependency_compile_flags and dependency_link_flags.
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
find_library(KERNMACH_CSV_LIBRARY csv REQUIRED)

# Debian prefers OpenBLAS's pthread build where both are installed, and that one fights OpenMP for the cores.
set(callers_path "$ENV{PKG_CONFIG_PATH}")
set(ENV{PKG_CONFIG_PATH} "${callers_path}:/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp/pkgconfig")
pkg_check_modules(KERNMACH_NEEDS REQUIRED IMPORTED_TARGET openblas lapacke nlopt sleef jansson libutf8proc zlib)
set(ENV{PKG_CONFIG_PATH} "${callers_path}")

separate_arguments(dependency_compile_flags UNIX_COMMAND "${OpenMP_C_FLAGS}")
list(APPEND dependency_compile_flags ${KERNMACH_NEEDS_CFLAGS})

# Plain flags, and not imported targets, so that the tools, the pkg-config file and the CMake package all link alike.
# CMake leaves a run path that is given so in a program that it installs, which then still loads this OpenBLAS.
set(dependency_link_flags)
foreach(library ${KERNMACH_NEEDS_LINK_LIBRARIES} ${KERNMACH_CSV_LIBRARY} ${OpenMP_C_LIBRARIES})
    cmake_path(GET library PARENT_PATH folder)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND dependency_link_flags -L${folder} -Wl,-rpath,${folder})
    endif()
    string(REGEX REPLACE "^.*/lib([^/]+)\\.(so|a)$" "\\1" name ${library})
    list(APPEND dependency_link_flags -l${name})
endforeach()
list(APPEND dependency_link_flags -lm)
list(REMOVE_DUPLICATES dependency_link_flags)
