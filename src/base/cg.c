#include "base/cg.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static double inner(const km_cg *cg, const double *a, const double *b)
{
    return cg->inner ? cg->inner(cg->self, a, b) : cblas_ddot((int)cg->length, a, (int)cg->nrhs, b, (int)cg->nrhs);
}

km_status km_cg_step(km_cg *cg)
{
    const int n = (int)cg->length, nrhs = (int)cg->nrhs;
    const double *z = cg->precondition ? cg->Ap : cg->r;
    if (cg->precondition)
        KM_TRY(cg->precondition(cg->self, cg->r, cg->Ap));
    for (int o = 0; o < nrhs; o++) {
        const double rz = inner(cg, cg->r + o, z + o), beta = cg->rz[o] > 0 ? rz / cg->rz[o] : 0;
        cblas_daxpby(n, 1, z + o, nrhs, beta, cg->p + o, nrhs);
        cg->rz[o] = rz;
    }
    KM_TRY(cg->multiply(cg->self, cg->p, cg->Ap));
    for (int o = 0; o < nrhs; o++) {
        const double curvature = cg->curvatures[o] = inner(cg, cg->p + o, cg->Ap + o);
        cg->negative_curvature |= curvature < 0 || !isfinite(curvature);
        if (curvature > 0 && !cg->negative_curvature) {
            cblas_daxpy(n, cg->rz[o] / curvature, cg->p + o, nrhs, cg->x + o, nrhs);
            cblas_daxpy(n, -cg->rz[o] / curvature, cg->Ap + o, nrhs, cg->r + o, nrhs);
        }
    }
    return KM_OK;
}

void km_cg_restart(km_cg *cg)
{
    memset(cg->rz, 0, cg->nrhs * sizeof *cg->rz);
    memset(cg->p, 0, cg->length * cg->nrhs * sizeof *cg->p);
    cg->negative_curvature = false;
}
