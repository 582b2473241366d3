/* All of libkernmach. */
#ifndef KERNMACH_KERNMACH_H
#define KERNMACH_KERNMACH_H

#include <kernmach/arrays.h>
#include <kernmach/arrow.h>
#include <kernmach/kernel.h>
#include <kernmach/model.h>
#include <kernmach/statistics.h>

#endif
