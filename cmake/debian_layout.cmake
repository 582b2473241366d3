# CPack runs this on the staged files. Debian compresses manuals, and its zsh reads another folder under /usr.
file(GLOB shares ${CPACK_TEMPORARY_DIRECTORY}/*/usr/share)
foreach(share ${shares})
    execute_process(COMMAND gzip -9nr ${share}/man COMMAND_ERROR_IS_FATAL ANY)
    if(EXISTS ${share}/zsh/site-functions)
        file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    endif()
endforeach()
