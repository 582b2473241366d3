/* Writes a tool's shell completion from the option table. The build runs it; it is not installed. */
#ifndef COMPLETIONS_H
#define COMPLETIONS_H

#include <kernmach/kernmach.h>

typedef struct {
    const char *name;
    const char *name_in_table;
    const char *first_words; /* NULL, or the choices for the first operand, separated by spaces */
    km_context *ctx;
} syntax;

/* syntax.c */
syntax syntax_of(km_context *ctx, const char *name);
/* The tool's next option from *index on, or NULL. */
const km_option *next_option(const syntax *tool, size_t *index);
bool takes_file(const km_option *option);
/* Such a value can only follow an equals sign. */
bool value_is_optional(const km_option *option);
bool has_choices(const km_option *option);
/* Separated by spaces, and without placeholders: for "N|loo" it prints loo. */
void print_choices(const km_option *option);

void write_bash(const syntax *tool);
void write_zsh(const syntax *tool);

#endif
