#include <kernmach/context.h>

#include <cblas.h>

const char *km_version(void)
{
    return KM_VERSION;
}

const char *km_blas_core(void)
{
    return openblas_get_corename();
}
