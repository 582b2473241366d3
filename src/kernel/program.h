/* A kernel as lists of vector operations: one for tiles of pairs, and one for what each point gives alone. */
#ifndef KM_KERNEL_PROGRAM_H
#define KM_KERNEL_PROGRAM_H

#include "kernel/named.h"

typedef enum { KM_LEFT, KM_RIGHT, KM_SIDES } km_side_name;

/* Gives a measure's values, before any `gamma`, in place of the operator's computing them. Threads share it. */
typedef struct km_supplier {
    /* out[r * width + j], for the left point rows[r] and the right point ids[j]. */
    void (*pairs)(const struct km_supplier *self, const uint32_t *rows, size_t count, const uint32_t *ids, size_t width,
                  double *out);
    double (*with_itself)(const struct km_supplier *self, size_t id);
} km_supplier;

enum { KM_COST_OF_A_FETCH = 32 }; /* from a supplier, in multiply-adds */

/* What a kernel needs of two whole points. */
typedef struct {
    const km_node *node;         /* dot, dist (here squared), l1 or an object kernel, with its scope */
    double gamma;                /* if not 0, the measure is exp(-gamma dist^2) */
    const km_supplier *supplier; /* or NULL */
} km_measure;

bool km_same_measure(km_measure a, km_measure b);

typedef enum {
    KM_DO_CONSTANT, /* `offset` */
    KM_DO_MAP,      /* `op` on the slots a and b */
    KM_DO_FEATURE,  /* of a point: its feature `source` */
    KM_DO_SELF,     /* of a point: measure `source` with itself; but of l1, the point's |x|_1 */
    KM_DO_MEASURE,  /* of a pair: measure `source` */
    KM_DO_LEFT,     /* of a pair: the left point's per-point term `source` */
    KM_DO_RIGHT,
} km_action;

typedef struct {
    km_action action;
    km_op op;
    uint32_t a, b, source;
    uint32_t slot, point_term; /* where the result goes; `point_term` may be KM_NONE */
    double scale, offset;
    const struct km_matern_table *table; /* of KM_OP_LOG_MATERN, whose order is `offset` */
} km_instruction;

typedef struct {
    size_t count, slots, point_terms;
    km_instruction *instructions;
} km_routine;

typedef struct {
    size_t measure_count;
    km_measure *measures;
    km_routine pair;            /* its last instruction gives K(x,z) */
    km_routine point[KM_SIDES]; /* per-point term 0 is K(x,x) */
    bool listed_features;       /* some part sees only the features that training had */
    bool coarse;         /* its user checks few of the results, so single precision may be a few times less exact */
    const km_node *root; /* what it was compiled from */
    bool is_derivative;  /* of that */
} km_program;

/* Whether it runs an operation from a table, which only the CPU does, and only in double precision. */
bool km_has_table(const km_program *program);

/* A term of the derivative by a hyperparameter. It is `factor` times what the pair routine leaves in `slot`, and if
 * `gap_power` is not 0, times |x_k - z_k| to that power as well, for k = `feature`. */
typedef struct {
    uint32_t hyperparameter, slot, feature, gap_power;
    double factor;
} km_gradient_term;

/* The derivatives by all hyperparameters, which share their work. Terms with one slot stand together. */
typedef struct {
    km_program program;
    size_t term_count;
    km_gradient_term *terms;
} km_gradient_program;

/* What a derivative is taken by: a hyperparameter, with dist and l1 held fixed; or with KM_NONE for that, the value of
 * a measure. */
typedef struct {
    size_t hyperparameter;
    const km_node *measure; /* dot, dist (here squared), l1 or matches */
    bool with_itself;       /* the right point's <z,z> or |z|_1, and not the measure of the pair */
} km_variable;

/* The expression must be bound, and outlive the program. */
km_status km_compile(km_context *ctx, km_arena *arena, const km_expression *expression, km_program *program);
/* Parses and binds it first. */
km_status km_compile_text(km_context *ctx, km_arena *arena, const char *source, const km_feature_layout *layout,
                          km_program *program);
/* The same as km_compile for its derivatives by the first `count` hyperparameters. */
km_status km_compile_gradient(km_context *ctx, km_arena *arena, const km_expression *expression, size_t count,
                              km_gradient_program *gradient);
/* The same for its partial derivatives by `count` measures. The pair routine leaves that by variables[k] in slots[k],
 * which is KM_NONE if it is 0. */
km_status km_compile_partials(km_context *ctx, km_arena *arena, const km_expression *expression,
                              const km_variable *variables, size_t count, km_program *program, uint32_t *slots);
/* The same for a map(), whose formula k becomes the left points' per-point term `point_terms[k]`. */
km_status km_compile_map(km_context *ctx, km_arena *arena, const km_node *map, km_program *program,
                         uint32_t *point_terms);

#endif
