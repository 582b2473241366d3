#include "completions.h"

#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "bash") != 0 && strcmp(argv[1], "zsh") != 0)) {
        fputs("usage: write_completion bash|zsh TOOL\n", stderr);
        return 2;
    }
    km_context *ctx = km_context_create();
    if (!ctx) {
        fputs("write_completion: out of memory\n", stderr);
        return 2;
    }
    const syntax tool = syntax_of(ctx, argv[2]);
    (!strcmp(argv[1], "bash") ? write_bash : write_zsh)(&tool);
    km_context_free(ctx);
    if (fflush(stdout) || ferror(stdout)) {
        perror("write_completion");
        return 2;
    }
    return 0;
}
