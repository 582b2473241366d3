# The back end for NVIDIA GPUs. Its runtime is linked statically, and looks for the driver only when a device is asked for.
# cuBLAS and cuSOLVER are not linked, but loaded when a factor first needs them.
find_package(CUDAToolkit REQUIRED)
# Machine code for each generation since Turing. PTX serves any later GPU, but needs a driver as new as the toolkit.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
        list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
    endif()
endif()
enable_language(CUDA)

add_library(kernmach_cuda OBJECT src/gram/cuda/device.cu src/gram/cuda/arrays.cu src/gram/cuda/algebra.cu)
target_include_directories(kernmach_cuda PRIVATE src)
# The options for C are not nvcc's. Without exceptions or guarded statics, a C program needs no C++ library to link it.
set_target_properties(kernmach_cuda PROPERTIES CUDA_STANDARD 17 COMPILE_OPTIONS
                      "-Xcompiler=-Wall,-Wextra,-fno-exceptions,-fno-threadsafe-statics")
target_compile_options(kernmach_cuda PRIVATE $<$<BOOL:${KERNMACH_WERROR}>:--Werror=all-warnings>)
list(APPEND library_objects $<TARGET_OBJECTS:kernmach_cuda>)
list(APPEND dependency_link_flags -L${CUDAToolkit_LIBRARY_DIR} -Wl,-rpath,${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lrt)
