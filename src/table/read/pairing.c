#include "table/read/pairing.h"

size_t km_place_of_row(km_places *places, size_t row)
{
    const km_reader *reader = places->reader;
    for (; places->empty_seen < reader->empty_count; places->empty_seen++) {
        const km_empty_row empty = reader->empty_rows[places->empty_seen];
        if (empty.rows_above > row)
            break;
        places->empty_counted += empty.rows_above >= places->header &&
                                 places->counting >= (empty.blank ? KM_COUNT_BLANK_LINES : KM_COUNT_EMPTY_CELLS);
    }
    return row - places->header + places->empty_counted;
}

km_place_count km_count_places(km_places places, size_t rows)
{
    const size_t least = rows > places.header ? km_place_of_row(&places, rows - 1) + 1 : 0;
    if (places.counting == KM_COUNT_BLANK_LINES) /* but not at the end, where editors leave them */
        places.counting = KM_COUNT_EMPTY_CELLS;
    return (km_place_count){least, km_place_of_row(&places, rows)};
}
