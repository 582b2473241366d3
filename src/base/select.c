#include "base/select.h"

#include "base/random.h"

/* Hoare's selection, in three parts so that equal keys cost nothing. */
void km_select(km_keyed *items, size_t count, size_t rank)
{
    km_random random = km_random_start(0, count);
    for (size_t low = 0, high = count; rank < high && high - low > 1;) {
        const double pivot = items[low + km_random_below(&random, high - low)].key;
        size_t less = low, more = high;
        for (size_t i = low; i < more;) {
            const km_keyed item = items[i];
            const size_t other = item.key < pivot ? less++ : item.key > pivot ? --more : i;
            items[i] = items[other];
            items[other] = item;
            i += !(item.key > pivot);
        }
        if (rank >= less && rank < more)
            return;
        *(rank < less ? &high : &low) = rank < less ? less : more;
    }
}
