# Generates protobuf-c's code for ONNX's schema, and sets onnx_folder to where it is. That is done while configuring, so
# that the linters find the header.
find_program(KERNMACH_PROTOC NAMES protoc-c protoc REQUIRED)
find_file(KERNMACH_ONNX_SCHEMA onnx/onnx.proto REQUIRED CMAKE_FIND_ROOT_PATH_BOTH PATHS /usr/include)
set(onnx_folder ${PROJECT_BINARY_DIR}/onnx)

# The package's name is not in the files written. With our prefix, the symbols cannot clash with a program's own.
file(READ ${KERNMACH_ONNX_SCHEMA} schema)
string(REPLACE "package onnx;" "package km_onnx;" schema "${schema}")
file(WRITE ${onnx_folder}/draft/km_onnx.proto "${schema}")
execute_process(COMMAND ${KERNMACH_PROTOC} --c_out=. km_onnx.proto WORKING_DIRECTORY ${onnx_folder}/draft
                COMMAND_ERROR_IS_FATAL ANY)
foreach(file km_onnx.pb-c.c km_onnx.pb-c.h)
    file(COPY_FILE ${onnx_folder}/draft/${file} ${onnx_folder}/${file} ONLY_IF_DIFFERENT)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${KERNMACH_ONNX_SCHEMA})
set_source_files_properties(${onnx_folder}/km_onnx.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
