#include "kernel/named.h"

#include <math.h>
#include <string.h>

enum { EQUALITY = 1, SUM, PRODUCT, UNARY, POWER, ATOM };

static int precedence(const km_node *node)
{
    if (node->kind == KM_NODE_NEGATE || (node->kind == KM_NODE_NUMBER && signbit(node->value)))
        return UNARY;
    if (node->kind != KM_NODE_OPERATION || node->text)
        return ATOM;
    if (node->op == KM_OP_POWER || node->op == KM_OP_EQUAL)
        return node->op == KM_OP_POWER ? POWER : EQUALITY;
    return node->op == KM_OP_ADD || node->op == KM_OP_SUBTRACT ? SUM : PRODUCT;
}

static void print(km_buffer *out, const km_node *node, int least);

static void print_column(km_buffer *out, const char *name)
{
    if (*name && !strpbrk(name, ",()[]\"' \t\r\n")) {
        km_append(out, "%s", name);
        return;
    }
    km_append(out, "\"");
    for (; *name; name++)
        km_append(out, *name == '"' ? "%c\"" : "%c", *name);
    km_append(out, "\"");
}

static void print_children(km_buffer *out, const km_node *node, const char *brackets)
{
    size_t printed = 0;
    for (size_t k = 0; k < node->count; k++) {
        const km_parameter *parameter = node->kind == KM_NODE_NAMED ? &node->definition->parameters[k] : NULL;
        if (!node->children[k] ||
            (parameter && parameter->range == KM_OFF_OR_ON && !km_switch_is_on(node, parameter->name)))
            continue;
        km_append(out, printed++ ? ", " : "%c", brackets[0]);
        if (parameter)
            km_append(out, "%s=", parameter->name);
        print(out, node->children[k], EQUALITY);
    }
    km_append_bytes(out, brackets + 1, printed > 0);
}

static void print_setting(km_buffer *out, const char *keyword, double value)
{
    char number[KM_NUMBER_SIZE];
    if (!isnan(value))
        km_append(out, ", %s=%s", keyword, km_format_number(value, number));
}

static void print_infix(km_buffer *out, const km_node *node)
{
    static const char *const symbols[] = {[KM_OP_ADD] = " + ",  [KM_OP_SUBTRACT] = " - ", [KM_OP_MULTIPLY] = "*",
                                          [KM_OP_DIVIDE] = "/", [KM_OP_POWER] = "^",      [KM_OP_EQUAL] = " == "};
    const int level = precedence(node);
    print(out, node->children[0], level == POWER ? ATOM : level);
    km_append(out, "%s", symbols[node->op]);
    print(out, node->children[1], level == POWER ? UNARY : level + 1);
}

static void print(km_buffer *out, const km_node *node, int least)
{
    char number[KM_NUMBER_SIZE];
    node = node->typed ? node->typed : node;
    const bool bracketed = precedence(node) < least;
    km_append_bytes(out, "(", bracketed);
    if (node->kind == KM_NODE_NUMBER) {
        km_append(out, "%s", node->text ? node->text : km_format_number(node->value, number));
    } else if (node->kind == KM_NODE_WORD && node->declared) {
        km_append(out, "free(%s", node->text);
        print_setting(out, "start", node->declared->start);
        print_setting(out, "low", node->declared->low);
        print_setting(out, "high", node->declared->high);
        km_append(out, ")");
    } else if (node->kind == KM_NODE_COLUMN) {
        print_column(out, node->text);
    } else if (node->kind == KM_NODE_NEGATE) {
        km_append(out, "-");
        print(out, node->children[0], UNARY);
    } else if (node->kind == KM_NODE_OPERATION && !node->text) {
        print_infix(out, node);
    } else {
        km_append(out, "%s", node->text ? node->text : "");
        print_children(out, node, node->kind <= KM_NODE_Z ? "[]" : "()");
    }
    km_append_bytes(out, ")", bracketed);
}

const char *km_node_print(km_arena *arena, const km_node *node)
{
    km_buffer out = {.arena = arena};
    print(&out, node, EQUALITY);
    return arena->failed ? NULL : out.text;
}
