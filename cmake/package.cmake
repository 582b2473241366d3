# A Debian package for each component, so that the tools bring neither MPI nor a compiler with them.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The kernmach developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "kernel methods for the shell and for C")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# dpkg-shlibdeps would accept the serial build of OpenBLAS too, which only one thread may call.
set(openblas "libopenblas0-pthread | libopenblas0-openmp")
set(CPACK_DEBIAN_TOOLS_PACKAGE_NAME kernmach)
set(CPACK_DEBIAN_TOOLS_PACKAGE_DEPENDS ${openblas})
set(CPACK_DEBIAN_TOOLS_PACKAGE_RECOMMENDS "gnuplot-nox | gnuplot")
set(CPACK_DEBIAN_TOOLS_PACKAGE_SUGGESTS "kernmach-mpi, libkernmach-dev")
set(CPACK_DEBIAN_TOOLS_DESCRIPTION
    "Commands that fit, tune, apply and draw SVMs, ridge regression, Gaussian\nprocesses and more, with made-up sample data.")

set(CPACK_DEBIAN_MPI_PACKAGE_NAME kernmach-mpi)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "kernmach (= ${PROJECT_VERSION}), ${openblas}, openmpi-bin")
set(CPACK_DEBIAN_MPI_DESCRIPTION "kfit-mpi, which shares a fit among machines.")

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME libkernmach0)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS ${openblas})
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The shared library.")
# With these CPack also has ldconfig run, and dpkg-shlibdeps finds this package for a program that links it.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libkernmach-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS "libkernmach0 (= ${PROJECT_VERSION})" libc6-dev
       libopenblas-dev liblapacke-dev libnlopt-dev libmpfr-dev libgmp-dev libsleef-dev libjansson-dev libutf8proc-dev
       zlib1g-dev libprotobuf-c-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The headers and the static library, with files for pkg-config and CMake.")

include(CPack)
