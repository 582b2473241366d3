/* A kernel as a tree. It is parsed from text, bound once to a layout, and then printed, compiled or proved. */
#ifndef KM_KERNEL_EXPRESSION_H
#define KM_KERNEL_EXPRESSION_H

#include "base/text.h"
#include "kernel/hyperparameters.h"
#include "kernel/operations.h"
#include "points/layout.h"
#include "points/points.h"

enum { KM_MAX_DEPTH = 500 };

typedef enum {
    KM_NODE_NUMBER,
    KM_NODE_WORD,   /* a free name, a parameter of a named kernel, or `features` */
    KM_NODE_COLUMN, /* a name or a number, in x[...] or on() */
    KM_NODE_LIST,   /* a number for each feature */
    KM_NODE_X,      /* with a column as its child, or none for the feature that a sum has reached */
    KM_NODE_Z,
    KM_NODE_FIXED, /* its child, held while tuning; binding makes it a number */
    KM_NODE_NEGATE,
    KM_NODE_OPERATION,
    KM_NODE_SUM,
    KM_NODE_PRODUCT,
    KM_NODE_NORM,
    KM_NODE_MAP, /* from here on, functions of both points whatever their children are */
    KM_NODE_NORMALIZE,
    KM_NODE_RESCALE,
    KM_NODE_ON,
    KM_NODE_EMBED,   /* a kernel, and the name of an embedding */
    KM_NODE_CHORDAL, /* a kernel, and the columns of latitude and longitude */
    KM_NODE_NAMED,   /* a child for each parameter; before binding, NULL where none was given */
} km_node_kind;

/* The part of a point that a kernel sees. */
typedef struct {
    size_t count;
    const uint32_t *features; /* NULL for all, which are `first`, `first` + 1, ... */
    uint32_t first;
    const double *weights;        /* NULL, or a factor for each */
    const struct km_node *widths; /* with weights: the list whose values to this power they are */
    double power;
    const km_embedding *embedding; /* NULL, or the map whose outputs take the place of the features */
    const bool *columns;           /* NULL for all, or for each of the layout's fields whether it is seen */
} km_scope;

typedef struct km_node {
    km_node_kind kind;
    km_op op;
    const struct km_definition *definition;
    const char *text; /* of a word, a column or a function */
    size_t at, depth; /* where it starts in the source, and the height of the tree below */
    size_t count;
    struct km_node **children;
    const km_declaration *declared; /* of a free name; NULL unless free() has it */

    bool constant; /* then `value` holds it */
    double value;
    /* Set by binding. */
    const km_scope *scope;
    uint32_t feature;               /* of x[...] */
    const km_field *object;         /* of a string or graph kernel */
    bool fixed;                     /* this number is no hyperparameter, nor is any that it is part of */
    uint32_t hyperparameter;        /* plus one, if this number is one */
    struct km_node *body;           /* a named kernel's formula; or that of a number which depends on hyperparameters */
    const struct km_node *sized_by; /* NULL, or the dot or l1 whose size of one point gives this sum() or norm() */
    const struct km_node *typed;    /* NULL, or the formula that this is the normal form of, and is printed as */
} km_node;

typedef struct {
    const char *source;
    km_node *root;
} km_expression;

/* Defaults that options replace; NaN where they do not. */
typedef struct {
    double gamma, degree, coef0;
    km_hyperparameters *hyperparameters; /* NULL unless the kernel is being tuned */
    const km_points *points;             /* NULL, or those that it is tuned on */
} km_overrides;

km_status km_expression_parse(km_context *ctx, km_arena *arena, const char *source, km_expression *expression);
/* The same for a named kernel's formula, which may call functions that are not in the language. */
km_status km_formula_parse(km_context *ctx, km_arena *arena, const char *source, km_expression *expression);
/* Words an error that points at a place in the source, and returns KM_EOPTION. */
KM_PRINTF(4) km_status km_expression_fail(km_context *ctx, const char *source, size_t at, const char *format, ...);

/* Finds the columns, fills in every parameter and checks its range. `overrides` may be NULL. */
km_status km_expression_bind(km_context *ctx, km_arena *arena, km_expression *expression,
                             const km_feature_layout *layout, const km_overrides *overrides);
/* Text that parses back to the same kernel; NULL if there is no memory. */
const char *km_node_print(km_arena *arena, const km_node *node);

/* Whether the test holds for a node or any below it, formulas of named kernels aside. */
bool km_node_any(const km_node *node, bool (*test)(const km_node *));
/* Of an operation that is written as a call, such as "exp". */
const char *km_function_name(km_op op);
/* One operation, on one number or two. */
double km_operate(km_op op, double a, double b);

static inline bool km_is_operation(const km_node *node, km_op op)
{
    return node->kind == KM_NODE_OPERATION && node->op == op;
}

static inline bool km_is_list(const km_node *node)
{
    return node->kind == KM_NODE_LIST;
}

/* Whether it sees every feature as it is. */
static inline bool km_scope_is_whole(const km_scope *scope)
{
    return !scope->features && !scope->weights && !scope->embedding;
}

/* Whether it is that inside chordal(). */
static inline bool km_scope_is_globe(const km_scope *scope)
{
    return scope->embedding && scope->embedding->globe;
}

/* Whether a node is its first child, on another part of the point. */
static inline bool km_changes_scope(const km_node *node)
{
    return node->kind == KM_NODE_ON || node->kind == KM_NODE_EMBED || node->kind == KM_NODE_CHORDAL;
}

static inline double km_scope_weight(const km_scope *scope, size_t k)
{
    return scope->weights ? scope->weights[k] : 1;
}

static inline uint32_t km_scope_feature(const km_scope *scope, size_t k)
{
    return scope->features ? scope->features[k] : scope->first + (uint32_t)k;
}

#endif
