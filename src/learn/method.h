/* A method states its problem, calls a solver, and leaves a machine. It is one file here, and one row in method.c. */
#ifndef KM_LEARN_METHOD_H
#define KM_LEARN_METHOD_H

#include "data/encode.h"
#include "model/machine.h"
#include "solve/limits.h"

/* Targets and weights are indexed by the operator's points, of which `rows` lists those to learn from. */
typedef struct {
    km_context *ctx;
    const km_settings *settings;
    const km_schema *schema;
    const km_gram *gram;
    const km_targets *targets;
    const double *class_factors; /* NULL, or what each class's weights are multiplied by */
    const uint32_t *rows;        /* rising */
    size_t count, budget;
    double deadline;
    const char *stage;     /* for progress; NULL where the caller reports it */
    const double *weights; /* km_learn sets them, all above 0 */
} km_task;

enum { KM_MAX_FACTS = 8 };

typedef struct {
    km_machine machine;
    km_ending ending;
    size_t uncalibrated; /* outputs whose probabilities are a guess, or missing */
    size_t fact_count;
    struct {
        const char *name;
        double value;
    } facts[KM_MAX_FACTS]; /* for the report: the parameters used, and how good the solution is */
} km_fitted;

typedef struct {
    const char *name;
    km_target_use target;
    km_precision precision; /* the least that it can use */
    km_status (*fit)(const km_task *task, km_arena *arena, km_fitted *fitted);
} km_method;

extern const km_method km_svc, km_nu_svc, km_svr, km_nu_svr, km_one_class, km_krr, km_lms;

/* NULL if there is none of that name. */
const km_method *km_method_named(const char *name);
/* The machine is made in `arena`. Nothing is warned of: km_warn_of_ending does that. */
km_status km_learn(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted);
void km_warn_of_ending(km_context *ctx, const km_fitted *fitted);

/* For methods. */
void km_record_fact(km_fitted *fitted, const char *name, double value);
/* Makes `whole` cover one more solve. */
void km_join_endings(km_ending *whole, km_ending part);
/* Fills in a machine whose rule and sizes are set, from a coefficient for each of the task's rows and each output. */
km_status km_keep_support(const km_task *task, km_arena *arena, const double *coefs, km_machine *machine);

#endif
