# Each test_*.c is a program. Those under tools/ run the built commands; the other folders follow src/.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# In a cross build the tests find each tool as a script, which starts it in the emulator.
set(tools_dir ${PROJECT_BINARY_DIR}/bin)
set(patience 300)
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    set(patience 3000)
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR)
    set(tools_dir ${PROJECT_BINARY_DIR}/emulated)
    set(patience 36000)
    add_compile_definitions(EMULATED)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
    foreach(name ${tool_names})
        file(GENERATE OUTPUT ${tools_dir}/${name} CONTENT "#!/bin/sh\nexec '${emulator}' '$<TARGET_FILE:${name}>' \"$@\"\n"
             FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    endforeach()
endif()

# There are many programs to link, and gold takes half as long as ld.
include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=gold KERNMACH_HAS_GOLD)
if(KERNMACH_HAS_GOLD AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES -fuse-ld)
    add_link_options($<$<LINK_LANGUAGE:C>:-fuse-ld=gold>)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ../src)
target_compile_definitions(test_support PUBLIC TOOLS_DIR="${tools_dir}" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC kernmach PkgConfig::CMOCKA PkgConfig::KERNMACH_NEEDS m)

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(program ${programs})
    string(REGEX REPLACE "/test_(.*)\\.c$" "_\\1" name ${program})
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE test_support)
    add_dependencies(${name} tools)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${patience})
endforeach()

# The longest start first, so that none is left to run alone at the end.
set_tests_properties(api_allocations auto_committee mercer_random_proofs tools_auto_objects tools_auto_sizes
                     tools_every_option tools_guides tools_kplot tools_ranks PROPERTIES COST 100)

# What `./dev tsan` builds and runs: the tests with enough data to share among threads, or with threads of their own.
set(threaded api_arrays api_array_results api_callbacks api_memory auto_committee auto_feature_members auto_serving
             base_dense base_parallel explain_update fit_cells fit_invariance gram_integers gram_symmetric
             methods_gp_vecchia methods_linear_heads methods_neighbours methods_svm model_api search_grid search_tune
             solve_conjugate stats_differences stats_linear_time stats_permutation tools_auto tools_auto_objects
             tools_explain tools_labels tools_predict tools_streaming tools_validation)
set_tests_properties(${threaded} PROPERTIES LABELS threads)
add_custom_target(threaded_tests)
add_dependencies(threaded_tests ${threaded})

# What `./dev sanitize quick` builds and runs, beside the fuzzers' samples: all that reads untrusted bytes, and a short pass
# over every method.
set(quick auto_committee auto_feature_members auto_objective base_accumulator base_cgroup base_dense base_number
          gram_agreement gram_small_product io_notations io_packing mercer_random_proofs methods_every_input methods_gp
          methods_kmeans methods_local model_files model_inspect model_member_kinds model_onnx table_arff table_arrow table_clocks table_codes
          table_doubtful_cells table_fasta table_formats table_gap_rows table_headers table_ids table_pairing
          table_round_trips table_schema table_simple_lines table_twins table_variants tools_auto_objects
          tools_error_bars tools_random_options)
set_property(TEST ${quick} APPEND PROPERTY LABELS quick)
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    set_tests_properties(tools_random_options PROPERTIES ENVIRONMENT KERNMACH_TRIALS=50)
endif()
add_custom_target(quick_tests)
add_dependencies(quick_tests ${quick} fuzzers)

foreach(name api_arrays api_array_refusals api_array_results)
    target_sources(${name} PRIVATE api/borrowed.c)
endforeach()

target_sources(api_allocations PRIVATE api/failing_allocator.c)
target_link_options(api_allocations PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=vasprintf,--wrap=json_loadb)

find_library(CSV_LIBRARY csv REQUIRED)
target_link_libraries(table_simple_lines PRIVATE ${CSV_LIBRARY})

target_link_options(base_host PRIVATE LINKER:--wrap=km_system_allowed_cpus,--wrap=km_system_cgroup_limits)

# These run on a stand-in for a GPU, and in a build with CUDA on a real one too.
foreach(folder gram solve)
    target_sources(${folder}_device PRIVATE gram/plain_device.c)
    if(KERNMACH_CUDA)
        add_executable(${folder}_device_cuda ${folder}/test_device.c)
        target_link_libraries(${folder}_device_cuda PRIVATE test_support)
        add_test(NAME ${folder}_device_cuda COMMAND ${folder}_device_cuda)
    endif()
endforeach()

# The second build of this test has system_posix.c in place of the library's own, with only POSIX's names in sight.
add_executable(io_replacing_posix io/test_replacing.c ../src/base/system_posix.c)
set_source_files_properties(../src/base/system_posix.c PROPERTIES COMPILE_OPTIONS "-U_GNU_SOURCE;-D_XOPEN_SOURCE=700")
target_compile_definitions(io_replacing_posix PRIVATE POSIX_ALONE)
target_link_libraries(io_replacing_posix PRIVATE test_support)
add_test(NAME io_replacing_posix COMMAND io_replacing_posix)
foreach(name io_replacing io_replacing_posix)
    target_link_options(${name} PRIVATE LINKER:--wrap=fsync,--wrap=rename,--wrap=pwrite)
endforeach()

foreach(script api/headers_are_complete layers/plant_faults)
    string(REPLACE / _ name ${script})
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endforeach()

add_test(NAME api_exports_are_kept
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/api/exports_are_kept $<TARGET_FILE:kernmach_shared>)

add_subdirectory(fuzz)
