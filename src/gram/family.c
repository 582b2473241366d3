#include "gram/family.h"

km_status km_family_member(km_arena *arena, const km_family *family, km_precision least, km_member *member)
{
    KM_TRY(km_expression_parse(family->ctx, arena, family->source, &member->kernel));
    KM_TRY(km_expression_bind(family->ctx, arena, &member->kernel, family->schema, &family->overrides));
    KM_TRY(km_compile(family->ctx, arena, &member->kernel, &member->program));
    return km_gram_create(family->ctx, arena, &member->program, family->points, least, &member->gram);
}
