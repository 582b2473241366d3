/* A method states its problem, calls a solver, and leaves a scorer. It is one file in methods/, and one row in the
 * table there. */
#ifndef KM_FIT_METHOD_H
#define KM_FIT_METHOD_H

#include "fit/axes.h"
#include "fit/task.h"
#include "gram/parametrised.h"
#include "model/model.h"

typedef struct km_method km_method;

/* All that a fit needs, besides its rows. */
typedef struct {
    const km_method *method;
    km_fit_parameters parameters;
    const km_parametrised_kernel *kernel;
    double *hyperparameters;            /* NULL, or values in place of the kernel's own */
    const km_kernel_instance *instance; /* NULL until its operator has been made */
    const char *name;                   /* NULL, or as in km_member */
    const km_member *finished;          /* NULL, or the fit itself, where that came with learning the kernel */
    bool computes_little;               /* so single precision would not repay its preparation */
} km_recipe;

typedef struct {
    const char *name;
    double value;
} km_fact;

typedef struct {
    km_arena *arena; /* where it all lives */
    km_scorer scorer;
    km_decoder decoder;
    km_points points;  /* none, unless the support is among these and not the operator's */
    const char *basis; /* NULL, or the expression that replaces the kernel for those points */
    km_solver_status solver_status;
    size_t *pair_steps;        /* NULL, or the steps that each pair of classes took */
    size_t uncalibrated;       /* outputs whose probabilities are a guess, or missing */
    double jitter;             /* added to a diagonal to factor it; 0 where that did no harm */
    const double *eigenvalues; /* NULL, or one for each output */
    size_t fact_count;
    km_fact *facts; /* for the report: the parameters used, and how good the solution is */
} km_fitted;

/* How a family of solvers reads K, for the code that plans time and memory around a fit. */
typedef struct {
    double passes;       /* over K in one fit, at most */
    size_t cell_rows;    /* of a fit that is worth its time */
    km_precision stored; /* in which a matrix serves it */
    bool serial;         /* one problem keeps only one thread busy */
    bool sparse;         /* it soon sets most rows aside, and never needs the whole matrix */
} km_solver_profile;

extern const km_solver_profile km_dense_profile, km_smo_profile;

typedef enum {
    KM_KERNEL_AS_PRODUCT, /* an inner product, so it must be positive semi-definite */
    KM_KERNEL_AS_ORDER,   /* only the order of the distances that it gives matters */
    KM_KERNEL_AS_WEIGHT,  /* of a row, so it must not be negative */
} km_kernel_use;

/* All that the rest of the library knows of a method. */
struct km_method {
    const char *name;
    km_target_use target;
    km_rule rule;                   /* KM_RULE_VALUES for one that fits a response, as in response.h */
    km_link class_link, value_link; /* of its outputs, for classes or labels and for values */
    km_precision precision;         /* the lowest that it can use */
    km_kernel_use kernel_use;
    const km_solver_profile *profile;
    const char *options; /* those of kfit's that it reads, apart from the ones that every method does */
    double default_cost; /* 0 if that depends on the rows */
    bool fits_labels;    /* it takes only values, but those of 1 and -1 can stand for labels */

    km_status (*fit)(const km_task *task, km_arena *arena, km_fitted *fitted);
    const km_form *form; /* NULL, or a scorer of its own */
    /* NULL, or whether it would fit weights of the features, as in linear_head.h. */
    bool (*has_head)(const km_task *task);
    bool forecasts_itself; /* `fit` calls km_announce_long_fit, once it has chosen an exact solver */
    /* What it needs beside its caches: so many numbers for each row and output, or else these bytes. */
    size_t vectors;
    size_t (*workspace)(const km_task *task);
    /* NULL, or whether a fit would read each entry so often that any matrix is worth storing. */
    bool (*rereads_entries)(const km_task *task);

    /* NULL, or `fit` on the task's approximation. Without it, a like method may have one. */
    km_status (*fit_features)(const km_task *task, km_arena *arena, km_fitted *fitted);
    const char *approximated_by;
    bool streams; /* fit_features needs nothing in memory for each row */

    km_axis_maker *axes[2]; /* what --tune varies, besides the kernel; the first is its regulariser */
    /* NULL, or what --tune does in place of cross-validation. It sets the kernel's hyperparameters and the ridge. */
    km_status (*tune)(const km_task *task, const km_parametrised_kernel *kernel, double *ridge);
    /* NULL, or puts the recipe's kernel in the units of the target, where the user has `given` it without them, or
     * not at all. `tuned` says that the above follows. */
    km_status (*scale_kernel)(km_arena *arena, const km_task *task, bool given, bool tuned, km_recipe *recipe);
    /* For a method that solves (K + ridge W^-1) alpha = y, which gives leave-one-out a short cut: that ridge, where the
     * target has this variance, and the option and the field of km_fit_parameters that set it. */
    double (*ridge)(const km_task *task, double variance);
    const char *ridge_option;
    size_t ridge_offset;
};

/* The table, in methods/methods.c. NULL past the last, or if there is none of that name. */
const km_method *km_method_at(size_t index);
const km_method *km_method_named(const char *name);
/* NULL if no method has a form of that name. */
const km_form *km_form_named(const char *name);

/* What the method's sums mean for these targets, before any calibration. Marks the arena if memory runs out. */
km_decoder km_method_decoder(km_arena *arena, const km_method *method, const km_targets *targets);
/* Makes the recipe's operator, unless it has one. */
km_status km_provide_operator(km_arena *arena, km_recipe *recipe);

static inline bool km_fits_head(const km_method *method, const km_task *task)
{
    return method->has_head && method->has_head(task);
}

/* The fit is made in `arena`. Nothing is warned of. */
km_status km_learn(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted);
/* Warns if the fit cannot keep to its memory. */
void km_warn_of_workspace(const km_method *method, const km_task *task);

/* For methods, and for the code that wraps one. */
/* Its `fit`, or under an approximation its `fit_features`, for a weighted task; if need be, once for each label. */
km_status km_run_method(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted);
/* These mark the arena if memory runs out. The second merges the status and the facts of a label's or a cell's fit. */
void km_record_fact(km_fitted *fitted, const char *name, double value);
void km_join_fit(km_fitted *whole, const km_fitted *part);
/* NaN if there is none of that name. */
double km_fact_of(const km_fitted *fitted, const char *name);
/* Adds the steps of `part` to `whole`, and keeps the worse outcome. */
void km_join_solver_statuses(km_solver_status *whole, km_solver_status part);
/* Fills in a scorer whose `outputs` is set, from a coefficient for each of the task's rows and each output; or under
 * an approximation, from a weight for each feature and each output. */
km_status km_keep_support(const km_task *task, km_arena *arena, const double *coefs, km_scorer *scorer);

#endif
