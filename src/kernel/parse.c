/* A precedence-climbing parser. From the loosest binding to the tightest:
 *
 *     a == b;   a + b, a - b;   a * b, a / b;   -a;   a ^ b (right-associative);   numbers, names and calls */
#include "kernel/named.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define BLANKS " \t\r\n"
#define FAIL(p, where, ...) (km_expression_fail((p)->ctx, (p)->source, (where), __VA_ARGS__), KM_EOPTION)

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const char *source;
    size_t at, nesting;
    km_dictionary free_names; /* those that free() has declared */
    km_declaration *declarations;
    bool in_formula; /* of a named kernel */
} parser;

typedef struct {
    const char *name;
    km_node_kind kind;
    km_op op;
    size_t least, most; /* arguments */
} function;

static const function functions[] = {
    {"exp", KM_NODE_OPERATION, KM_OP_EXP, 1, 1},
    {"log", KM_NODE_OPERATION, KM_OP_LOG, 1, 1},
    {"sqrt", KM_NODE_OPERATION, KM_OP_SQRT, 1, 1},
    {"abs", KM_NODE_OPERATION, KM_OP_ABS, 1, 1},
    {"tanh", KM_NODE_OPERATION, KM_OP_TANH, 1, 1},
    {"sin", KM_NODE_OPERATION, KM_OP_SIN, 1, 1},
    {"cos", KM_NODE_OPERATION, KM_OP_COS, 1, 1},
    {"acos", KM_NODE_OPERATION, KM_OP_ACOS, 1, 1},
    {"asin", KM_NODE_OPERATION, KM_OP_ASIN, 1, 1},
    {"atan", KM_NODE_OPERATION, KM_OP_ATAN, 1, 1},
    {"sinh", KM_NODE_OPERATION, KM_OP_SINH, 1, 1},
    {"cosh", KM_NODE_OPERATION, KM_OP_COSH, 1, 1},
    {"fixed", KM_NODE_FIXED, .least = 1, 1},
    {"min", KM_NODE_OPERATION, KM_OP_MIN, 2, SIZE_MAX},
    {"max", KM_NODE_OPERATION, KM_OP_MAX, 2, SIZE_MAX},
    {"sum", KM_NODE_SUM, .least = 1, 1},
    {"prod", KM_NODE_PRODUCT, .least = 1, 1},
    {"norm", KM_NODE_NORM, .least = 1, 1},
    {"map", KM_NODE_MAP, .least = 1, SIZE_MAX},
    {"normalize", KM_NODE_NORMALIZE, .least = 1, 1},
    {"rescale", KM_NODE_RESCALE, .least = 2, 2},
    {"on", KM_NODE_ON, .least = 2, SIZE_MAX},
    {"embed", KM_NODE_EMBED, .least = 2, 2},
    {"chordal", KM_NODE_CHORDAL, .least = 3, 3},
};

static const function log_matern = {"log_matern", KM_NODE_OPERATION, KM_OP_LOG_MATERN, 2, 2};

static const struct {
    const char *symbol;
    km_op op;
    int precedence;
} operators[] = {{"==", KM_OP_EQUAL, 1},   {"+", KM_OP_ADD, 2},    {"-", KM_OP_SUBTRACT, 2},
                 {"*", KM_OP_MULTIPLY, 3}, {"/", KM_OP_DIVIDE, 3}, {"^", KM_OP_POWER, 5}};

enum { LOOSEST = 1, UNARY = 4 }; /* precedences, on the scale of `operators` */

const char *km_function_name(km_op op)
{
    for (size_t i = 0; i < KM_COUNT(functions); i++)
        if (functions[i].kind == KM_NODE_OPERATION && functions[i].op == op)
            return functions[i].name;
    return "";
}

static bool is_utf8_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

km_status km_expression_fail(km_context *ctx, const char *source, size_t at, const char *format, ...)
{
    enum { SHOWN = 40 }; /* bytes of the source quoted on each side of the error */
    char problem[KM_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    size_t character = 1, from = at > SHOWN ? at - SHOWN : 0;
    for (size_t i = 0; i < at; i++)
        character += !is_utf8_continuation(source[i]);
    while (from && is_utf8_continuation(source[from]))
        from--;
    km_set_error(ctx, "kernel, at character %zu: %s", character, problem);
    km_add_error_line(ctx, "  %s%.*s>>>%.*s", from ? "..." : "", (int)(at - from), source + from, SHOWN, source + at);
    return KM_EOPTION;
}

static const char *peek(parser *p)
{
    p->at += strspn(p->source + p->at, BLANKS);
    return p->source + p->at;
}

static bool accept(parser *p, char symbol)
{
    const bool found = *peek(p) == symbol;
    p->at += found;
    return found;
}

static km_status expect(parser *p, char symbol)
{
    return accept(p, symbol) ? KM_OK : FAIL(p, p->at, "expected \"%c\"", symbol);
}

static km_status make(parser *p, km_node_kind kind, size_t at, km_node **node)
{
    *node = km_clone(p->arena, &(km_node){.kind = kind, .at = at}, 1, sizeof **node);
    return *node ? KM_OK : km_out_of_memory(p->ctx);
}

static km_status too_deep(parser *p)
{
    return FAIL(p, p->at, "operations nest past the limit of %d; group a long sum with brackets", KM_MAX_DEPTH);
}

/* `child` may be NULL. */
static km_status add_child(parser *p, km_node *parent, km_node *child)
{
    if (!km_reserve(p->arena, &parent->children, parent->count + 1, sizeof(km_node *)))
        return km_out_of_memory(p->ctx);
    parent->children[parent->count++] = child;
    parent->depth = km_max(parent->depth, child ? child->depth + 1 : 0);
    return parent->depth > KM_MAX_DEPTH ? too_deep(p) : KM_OK;
}

static km_status parse(parser *p, int precedence, km_node **node);

static km_status parse_child(parser *p, int precedence, km_node *parent)
{
    km_node *child = NULL;
    KM_TRY(parse(p, precedence, &child));
    return add_child(p, parent, child);
}

/* Parses a column's name or number, bare or in quotes. Inside quotes, a doubled quote stands for one. */
static km_status parse_column(parser *p, km_node *parent)
{
    const char *text = peek(p), quote = *text;
    km_buffer name = {.arena = p->arena};
    km_node *column = NULL;
    KM_TRY(make(p, KM_NODE_COLUMN, p->at, &column));
    if (quote == '"' || quote == '\'') {
        do {
            const char *close = strchr(text + 1, quote);
            if (!close)
                return FAIL(p, p->at, "this quote is not closed");
            km_append_bytes(&name, text + 1, (size_t)(close - text) - (close[1] != quote));
            text = close + 1;
        } while (*text == quote);
    } else {
        size_t length = strcspn(text, ",)]");
        while (length && strchr(BLANKS, text[length - 1]))
            length--;
        if (!length)
            return FAIL(p, p->at, "expected a column's name or number");
        km_append_bytes(&name, text, length);
        text += length;
    }
    KM_TRY(km_arena_check(p->ctx, p->arena));
    p->at = (size_t)(text - p->source);
    column->text = name.text;
    return add_child(p, parent, column);
}

static km_status parse_function(parser *p, const function *called, km_node *node)
{
    node->kind = called->kind;
    node->op = called->op;
    KM_TRY(expect(p, '('));
    do {
        if (km_changes_scope(node) && node->count)
            KM_TRY(parse_column(p, node));
        else
            KM_TRY(parse_child(p, LOOSEST, node));
    } while (accept(p, ','));
    KM_TRY(expect(p, ')'));
    if (node->kind == KM_NODE_CHORDAL && node->count != called->least)
        return FAIL(p, node->at, "chordal takes a kernel and two columns, as in chordal(matern(1.5, 500), lat, lon)");
    if (node->count < called->least || node->count > called->most)
        return FAIL(p, node->at, "%s takes %s%zu argument%s, not %zu", called->name,
                    called->most > called->least ? "at least " : "", called->least, called->least == 1 ? "" : "s",
                    node->count);
    return KM_OK;
}

static size_t word_length(const char *text)
{
    return strspn(text, LETTERS) ? strspn(text, LETTERS "0123456789") : 0;
}

/* Finds the parameter called `keyword`, or if that is NULL the last per-feature (ARD) one. A kernel may have several
 * definitions under one name, so this also selects the definition that has the parameter. */
static km_status find_parameter(parser *p, km_node *node, const char *keyword, size_t *position)
{
    km_buffer known = {.arena = p->arena};
    const km_definition *row = NULL;
    *position = SIZE_MAX;
    for (size_t i = 0; (row = km_definition_at(i)); i++) {
        if (strcmp(row->name, node->text) != 0)
            continue;
        for (size_t k = 0; k < km_parameter_count(row); k++) {
            km_append(&known, "%s%s", known.length ? ", " : "", row->parameters[k].name);
            if (keyword ? !strcmp(keyword, row->parameters[k].name) : row->parameters[k].per_feature) {
                node->definition = row;
                *position = k;
            }
        }
    }
    if (*position != SIZE_MAX)
        return KM_OK;
    return FAIL(p, p->at, "%s has no parameter \"%.40s\"; it takes %s", node->text, keyword ? keyword : "ard",
                known.length ? known.text : "none");
}

static km_status parse_argument(parser *p, km_node *node, size_t position)
{
    const char *text = peek(p);
    const size_t at = p->at, length = word_length(text);
    const char *after = text + length + strspn(text + length, BLANKS);
    if (length && after[0] == '=' && after[1] != '=') {
        const char *keyword = km_clone_text(p->arena, text, length);
        KM_TRY(km_arena_check(p->ctx, p->arena));
        KM_TRY(find_parameter(p, node, keyword, &position));
        p->at = (size_t)(after + 1 - p->source);
    } else if (length == 3 && !strncmp(text, "ard", 3)) {
        KM_TRY(find_parameter(p, node, NULL, &position));
    }
    if (!node->count)
        return FAIL(p, at, "%s takes no arguments", node->text);
    if (position >= node->count)
        return FAIL(p, at, "%s takes %zu argument%s at most", node->text, node->count, node->count == 1 ? "" : "s");
    if (node->children[position])
        return FAIL(p, at, "%s is given its %s twice", node->text, node->definition->parameters[position].name);
    KM_TRY(parse(p, LOOSEST, &node->children[position]));
    node->depth = km_max(node->depth, node->children[position]->depth + 1);
    return KM_OK;
}

/* Puts a node above `*node`, and if it is not NULL `second`. */
static km_status wrap(parser *p, km_node above, km_node **node, km_node *second)
{
    km_node *first = *node;
    KM_TRY(make(p, above.kind, above.at, node));
    **node = above;
    KM_TRY(add_child(p, *node, first));
    return second ? add_child(p, *node, second) : KM_OK;
}

/* dot(a, b), dist(a, b) and l1(a, b) are short for sum(a*b), norm(a - b) and sum(abs(a - b)). */
static km_status parse_measure_of(parser *p, km_metric metric, km_node *node)
{
    km_node *made = NULL, *second = NULL;
    const size_t at = node->at;
    const bool euclidean = metric == KM_METRIC_SQUARED;
    KM_TRY(parse(p, LOOSEST, &made));
    if (!accept(p, ','))
        return FAIL(p, at, "%s stands alone, or takes two points, as in %s(x, z)", node->text, node->text);
    KM_TRY(parse(p, LOOSEST, &second));
    KM_TRY(wrap(p, (km_node){KM_NODE_OPERATION, metric == KM_METRIC_DOT ? KM_OP_MULTIPLY : KM_OP_SUBTRACT, .at = at},
                &made, second));
    if (metric == KM_METRIC_L1)
        KM_TRY(wrap(p, (km_node){KM_NODE_OPERATION, KM_OP_ABS, .text = "abs", .at = at}, &made, NULL));
    KM_TRY(wrap(p, (km_node){euclidean ? KM_NODE_NORM : KM_NODE_SUM, .text = euclidean ? "norm" : "sum", .at = at},
                &made, NULL));
    *node = *made;
    return expect(p, ')');
}

static km_status parse_named(parser *p, const km_definition *definition, km_node *node)
{
    node->kind = KM_NODE_NAMED;
    node->definition = definition;
    for (size_t k = 0; k < km_parameter_count(definition); k++)
        KM_TRY(add_child(p, node, NULL));
    if (!accept(p, '(') || accept(p, ')'))
        return KM_OK;
    if (definition->metric == KM_METRIC_MATCHES)
        return FAIL(p, node->at, "matches stands alone; agreement takes weights");
    if (!definition->formula && !definition->spell && !definition->object)
        return parse_measure_of(p, definition->metric, node);
    size_t position = 0;
    do
        KM_TRY(parse_argument(p, node, position++));
    while (accept(p, ','));
    return expect(p, ')');
}

/* One of free()'s numbers, which is named or else in its position. */
static km_status parse_setting(parser *p, size_t position, double *settings)
{
    static const char *const keywords[] = {"start", "low", "high"};
    const char *text = peek(p), *end = NULL;
    const size_t at = p->at, length = word_length(text);
    for (size_t k = 0; k < KM_COUNT(keywords); k++)
        if (length == strlen(keywords[k]) && !strncmp(text, keywords[k], length)) {
            position = k;
            p->at += length;
            KM_TRY(expect(p, '='));
        }
    text = peek(p);
    const double value = km_scan_number(text, &end);
    p->at += (size_t)(end - text);
    if (position >= KM_COUNT(keywords) || end == text || !isfinite(value) || !strchr(",)", *peek(p)))
        return FAIL(p, at, "free takes a name, and then plain numbers for its start, low and high");
    if (!isnan(settings[position]))
        return FAIL(p, at, "free is given its %s twice", keywords[position]);
    settings[position] = value;
    return KM_OK;
}

static bool are_same_setting(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* free(name, start, low, high) is the name itself. */
static km_status parse_free(parser *p, km_node *node)
{
    double settings[] = {NAN, NAN, NAN};
    km_node *name = NULL;
    KM_TRY(expect(p, '('));
    KM_TRY(parse(p, LOOSEST, &name));
    if (name->kind != KM_NODE_WORD || km_listed("features ard", name->text))
        return FAIL(p, name->at, "free takes a free name first, as in free(c, start=2005, low=2000, high=2010)");
    for (size_t position = 0; accept(p, ','); position++)
        KM_TRY(parse_setting(p, position, settings));
    KM_TRY(expect(p, ')'));
    const km_declaration given = {settings[0], settings[1], settings[2]};
    if (given.low >= given.high || given.start < given.low || given.start > given.high)
        return FAIL(p, node->at, "free needs low below high, and the start from low to high");
    const size_t known = p->free_names.count,
                 k = km_dictionary_add(p->arena, &p->free_names, name->text, strlen(name->text));
    if (k == KM_NONE || !KM_RESERVE(p->arena, p->declarations, p->free_names.count))
        return km_out_of_memory(p->ctx);
    const km_declaration earlier = k < known ? p->declarations[k] : given;
    if (!are_same_setting(earlier.start, given.start) || !are_same_setting(earlier.low, given.low) ||
        !are_same_setting(earlier.high, given.high))
        return FAIL(p, node->at, "\"%.40s\" has another start or bounds already; one free() serves all its uses",
                    name->text);
    p->declarations[k] = given;
    node->text = name->text;
    return KM_OK;
}

/* A declaration holds for every use of its name, before it or after. */
static void attach_declarations(const parser *p, km_node *node)
{
    if (node->kind == KM_NODE_WORD) {
        const uint32_t k = km_dictionary_find(&p->free_names, node->text, strlen(node->text));
        node->declared = k == KM_NONE ? NULL : &p->declarations[k];
    }
    for (size_t k = 0; k < node->count; k++)
        if (node->children[k])
            attach_declarations(p, node->children[k]);
}

static km_status parse_word(parser *p, km_node *node)
{
    const size_t length = word_length(peek(p));
    const char *word = node->text = km_clone_text(p->arena, peek(p), length);
    KM_TRY(km_arena_check(p->ctx, p->arena));
    p->at += length;
    km_guess guess = {.typed = word};
    const km_definition *definition = NULL;
    for (const km_own_kernel *defined = p->in_formula ? NULL : p->ctx->kernels; defined; defined = defined->next)
        if (!strcmp(word, defined->name)) {
            definition = km_clone(p->arena, &(km_definition){defined->name, .object = &km_callers_own, .own = defined},
                                  1, sizeof *definition);
            return definition ? parse_named(p, definition, node) : km_out_of_memory(p->ctx);
        }
    for (size_t i = 0; (definition = km_definition_at(i)); i++) {
        if (!strcmp(word, definition->name))
            return parse_named(p, definition, node);
        km_guess_consider(&guess, definition->name);
    }
    for (size_t i = 0; i < KM_COUNT(functions); i++) {
        if (!strcmp(word, functions[i].name))
            return parse_function(p, &functions[i], node);
        km_guess_consider(&guess, functions[i].name);
    }
    if (p->in_formula && !strcmp(word, log_matern.name))
        return parse_function(p, &log_matern, node);
    if (!strcmp(word, "free"))
        return parse_free(p, node);
    if (!strcmp(word, "x") || !strcmp(word, "z")) {
        node->kind = *word == 'x' ? KM_NODE_X : KM_NODE_Z;
        if (!accept(p, '['))
            return KM_OK;
        KM_TRY(parse_column(p, node));
        return expect(p, ']');
    }
    if (!strcmp(word, "y"))
        return FAIL(p, node->at, "unknown kernel or name \"y\"; the second point is z, so write x and z");
    if (!strcmp(word, "pi"))
        *node = (km_node){KM_NODE_NUMBER, .text = word, .at = node->at, .constant = true, .value = M_PI};
    return *peek(p) == '(' ? FAIL(p, node->at, "unknown kernel or function \"%.40s\"%s", word, guess.hint) : KM_OK;
}

static km_status parse_operand(parser *p, km_node **node)
{
    if (accept(p, '+'))
        return parse(p, UNARY, node);
    if (accept(p, '(')) {
        KM_TRY(parse(p, LOOSEST, node));
        return expect(p, ')');
    }
    const char *text = peek(p), *end = NULL;
    KM_TRY(make(p, KM_NODE_WORD, p->at, node));
    if (word_length(text))
        return parse_word(p, *node);
    if (accept(p, '-')) {
        (*node)->kind = KM_NODE_NEGATE;
        return parse_child(p, UNARY, *node);
    }
    if (accept(p, '[')) {
        (*node)->kind = KM_NODE_LIST;
        do
            KM_TRY(parse_child(p, LOOSEST, *node));
        while (accept(p, ','));
        return expect(p, ']');
    }
    **node = (km_node){KM_NODE_NUMBER, .at = p->at, .constant = true, .value = km_scan_number(text, &end)};
    if (end == text)
        return FAIL(p, p->at, "expected a number, a name or a bracket%s",
                    p->at && *text == '*' && text[-1] == '*' ? "; a power is written with ^" : "");
    if (!isfinite((*node)->value))
        return FAIL(p, p->at, "this number is too large");
    p->at += (size_t)(end - text);
    return KM_OK;
}

/* Parses an operand and any following operators of at least this precedence. */
static km_status parse(parser *p, int precedence, km_node **node)
{
    if (++p->nesting > (size_t)2 * KM_MAX_DEPTH)
        return too_deep(p);
    KM_TRY(parse_operand(p, node));
    for (;;) {
        size_t i = 0;
        while (i < KM_COUNT(operators) && strncmp(peek(p), operators[i].symbol, strlen(operators[i].symbol)) != 0)
            i++;
        if (i == KM_COUNT(operators) || operators[i].precedence < precedence)
            break;
        km_node *left = *node;
        p->at += strlen(operators[i].symbol);
        KM_TRY(make(p, KM_NODE_OPERATION, left->at, node));
        (*node)->op = operators[i].op;
        KM_TRY(add_child(p, *node, left));
        KM_TRY(parse_child(p, operators[i].op == KM_OP_POWER ? UNARY : operators[i].precedence + 1, *node));
    }
    p->nesting--;
    return KM_OK;
}

static km_status parse_text(km_context *ctx, km_arena *arena, const char *source, bool in_formula,
                            km_expression *expression)
{
    KM_C_LOCALE;
    parser p = {.ctx = ctx, .arena = arena, .source = km_copy_text(arena, source), .in_formula = in_formula};
    KM_TRY(km_arena_check(ctx, arena));
    if (!km_is_utf8(source))
        return km_fail(ctx, KM_EOPTION, "the kernel is not UTF-8 text");
    expression->source = p.source;
    KM_TRY(parse(&p, LOOSEST, &expression->root));
    if (*peek(&p))
        return FAIL(&p, p.at,
                    *peek(&p) == ')'   ? "this bracket closes none"
                    : *peek(&p) == '.' ? "expected an operator; the product of x and z is dot"
                                       : "expected an operator, such as + or *");
    attach_declarations(&p, expression->root);
    return KM_OK;
}

km_status km_expression_parse(km_context *ctx, km_arena *arena, const char *source, km_expression *expression)
{
    return parse_text(ctx, arena, source, false, expression);
}

km_status km_formula_parse(km_context *ctx, km_arena *arena, const char *source, km_expression *expression)
{
    return parse_text(ctx, arena, source, true, expression);
}
