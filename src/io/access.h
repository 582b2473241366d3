/* Who may use the files that a context has read. Its outputs hold their rows, so they are open to nobody else. */
#ifndef KM_IO_ACCESS_H
#define KM_IO_ACCESS_H

#include "base/context.h"

#include <sys/types.h>

/* Takes in the permissions of an input. A pipe, or a temporary file that has no name, says nothing of its rows. */
void km_access_restrict(km_access *access, int input);
void km_access_join(km_access *access, km_access other);
/* `mode` less what the inputs deny, for an output with this descriptor's group and access control list. The owner's
 * part stays. A file that `existed` keeps the rights of those who can read the inputs, as a team may share it. */
mode_t km_access_narrow(const km_access *access, int output, mode_t mode, bool existed);
/* Narrows the mode of a file that is written in place. Sets errno if it is too wide and cannot be changed. */
bool km_access_narrow_file(const km_access *access, int output);

#endif
