#include "api/repair_choice.h"

#include "fit/repair.h"
#include "mercer/mercer.h"

km_status km_choose_repair(const km_task *task, bool as_libsvm, km_recipe *recipe)
{
    enum { COPIES = 3 }; /* of the matrix, that a repair holds at once */
    KM_SCRATCH(scratch);
    km_fit_parameters *parameters = &recipe->parameters;
    const double bytes = COPIES * sizeof(double) * (double)task->count * (double)task->count;
    char needed[KM_NUMBER_SIZE];
    const char *obstacle =
        !km_uses_precomputed(recipe->instance->kernel.root)  ? "--kernel precomputed"
        : recipe->method->kernel_use != KM_KERNEL_AS_PRODUCT ? "a method that takes the kernel as an inner product"
        : km_approximates(parameters)                        ? "the whole matrix, and so no --nystrom"
        : bytes > (double)task->ctx->memory ? km_print(&scratch, "--memory %s", km_format_bytes(bytes, needed))
                                            : NULL;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    if (obstacle && km_repairs(parameters))
        return km_fail(task->ctx, KM_EOPTION, "--repair needs %s", obstacle);
    /* Components and clusters follow the large eigenvalues alone. An SVM bounds its coefficients, so it has an answer
     * on any matrix, and is convex on one that is conditionally positive. */
    const bool is_svm = recipe->method->profile == &km_smo_profile;
    if (obstacle || parameters->repair != KM_REPAIR_UNSET || recipe->method->target == KM_TARGET_NONE ||
        (is_svm && as_libsvm))
        return KM_OK;
    km_verdict verdict;
    KM_TRY(km_test_sample(&scratch, recipe->instance, parameters->seed, &verdict));
    if (!verdict.witness.count || (is_svm && verdict.conditional))
        return KM_OK;
    parameters->repair = KM_CLIP;
    km_note(task->ctx, "the matrix is not positive semi-definite, so its negative eigenvalues are clipped, in the rows "
                       "to predict too (--repair overrides)");
    return KM_OK;
}
