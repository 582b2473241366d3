/* A function that needs no bash-completion package. Where it returns early, bash completes a file name. */
#include "completions.h"

static void write_value_case(const km_option *option)
{
    printf("    --%s=", option->name);
    if (!value_is_optional(option))
        printf(" | --%s", option->name);
    if (!value_is_optional(option) && option->letter)
        printf(" | -%c", option->letter);
    if (takes_file(option)) {
        puts(") return ;;");
        return;
    }
    printf(") words='");
    print_choices(option);
    puts("' ;;");
}

void write_bash(const syntax *tool)
{
    const km_option *option = NULL;
    printf("# shellcheck shell=bash\n"
           "_kernmach_%s() {\n"
           "    local word=$2 before=${COMP_WORDS[COMP_CWORD - 1]} words\n"
           "    # bash splits --name=value into three words.\n"
           "    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then\n"
           "        before+='='\n"
           "    elif [[ $before == = ]]; then\n"
           "        before=${COMP_WORDS[COMP_CWORD - 2]}=\n"
           "    fi\n"
           "    case $before in\n",
           tool->name);
    for (size_t i = 0; (option = next_option(tool, &i));)
        if (option->argument)
            write_value_case(option);
    printf("    *)\n"
           "        if [[ $word == -* ]]; then\n"
           "            words='");
    for (size_t i = 0; (option = next_option(tool, &i));)
        printf(" --%s", option->name);
    puts("'\n        else");
    if (tool->first_words)
        printf("            words='%s'\n"
               "            [[ ! \"${COMP_WORDS[*]:0:COMP_CWORD} \" =~ \\ (${words// /|})\\  ]] || return 0\n",
               tool->first_words);
    else
        puts("            return");
    printf("        fi\n"
           "        ;;\n"
           "    esac\n"
           "    compopt +o default +o bashdefault\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
           "}\n"
           "complete -o default -o bashdefault -F _kernmach_%s %s\n",
           tool->name, tool->name);
}
