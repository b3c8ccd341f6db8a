/* Lists of frames, as people type them. */
#ifndef SLUICE_XPCS_MAP_FRAME_LIST_H
#define SLUICE_XPCS_MAP_FRAME_LIST_H

#include "xpcs/run.h"

/* Add "3,10-12", or the list in the file that "@FILE" names, to tidy `spans`. */
MUST_CHECK int xpcs_frame_list_add(struct buffer *spans, const char *list, struct error *err);

/* Add a typed list, such as "1,3-5", of at least one item.  False if it is not one. */
bool xpcs_spans_parse(struct buffer *spans, const char *list);

#endif
