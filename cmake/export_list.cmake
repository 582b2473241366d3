# Usage: cmake -DHEADERS=FOLDER -DOUTPUT=FILE -P export_list.cmake
# Writes a version script that exports the functions which the headers declare, and hides everything else.
file(GLOB headers ${HEADERS}/*.h)
set(names)
foreach(header ${headers})
    file(READ ${header} text)
    string(REGEX REPLACE "/\\*[^*]*\\*+([^/*][^*]*\\*+)*/" "" text "${text}")
    string(REGEX REPLACE "typedef[^;]*;" "" text "${text}")
    string(REGEX MATCHALL "km_[a-z0-9_]+\\(" declared "${text}")
    list(APPEND names ${declared})
endforeach()
list(TRANSFORM names REPLACE "(.*)\\(" "        \\1")
list(JOIN names ";\n" exported)
file(WRITE ${OUTPUT} "{\n    global:\n${exported};\n    local:\n        *;\n};\n")
