/* The table of methods. Each row is defined in the method's own file. */
#include "fit/cells.h"
#include "model/feature_weights.h"
#include "model/patches.h"

#include <string.h>

/* clang-format off */
#define EACH_METHOD(ROW) \
    ROW(km_svc) \
    ROW(km_nu_svc) \
    ROW(km_svr) \
    ROW(km_nu_svr) \
    ROW(km_one_class) \
    ROW(km_svdd) \
    ROW(km_krr) \
    ROW(km_lms) \
    ROW(km_perceptron) \
    ROW(km_logistic) \
    ROW(km_poisson) \
    ROW(km_gp) \
    ROW(km_knn) \
    ROW(km_lwr) \
    ROW(km_pca) \
    ROW(km_kmeans)
/* clang-format on */

#define DECLARE(method) extern const km_method method;
#define LIST(method) &(method),

EACH_METHOD(DECLARE)
static const km_method *const methods[] = {EACH_METHOD(LIST)};

const km_method *km_method_at(size_t index)
{
    return index < KM_COUNT(methods) ? methods[index] : NULL;
}

const km_method *km_method_named(const char *name)
{
    for (size_t i = 0; i < KM_COUNT(methods); i++)
        if (!strcmp(methods[i]->name, name))
            return methods[i];
    return NULL;
}

const km_form *km_form_named(const char *name)
{
    for (size_t i = 0; i < KM_COUNT(methods); i++)
        if (methods[i]->form && !strcmp(methods[i]->form->name, name))
            return methods[i]->form;
    const km_form *const shared[] = {&km_cells_form, &km_feature_weights_form, &km_patches_form};
    for (size_t i = 0; i < KM_COUNT(shared); i++)
        if (!strcmp(shared[i]->name, name))
            return shared[i];
    return NULL;
}
