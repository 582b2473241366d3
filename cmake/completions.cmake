# Writes completions/TOOL for bash and completions/_TOOL for zsh, from the option table.
add_executable(write_completion tools/completions/main.c tools/completions/bash.c tools/completions/zsh.c
                                tools/completions/syntax.c)
target_link_libraries(write_completion PRIVATE kernmach)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/completions)
set(completion_files)
foreach(name ${tool_names})
    add_custom_command(OUTPUT completions/${name} completions/_${name}
                       COMMAND write_completion bash ${name} > completions/${name}
                       COMMAND write_completion zsh ${name} > completions/_${name}
                       DEPENDS write_completion)
    list(APPEND completion_files completions/${name} completions/_${name})
endforeach()
add_custom_target(completions ALL DEPENDS ${completion_files})
