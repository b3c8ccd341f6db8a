/* Lists of bad frames.  What is accepted must come out as spans in order and apart. */
#include <stdlib.h>

#include "fuzz.h"
#include "xpcs/map/frame_list.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer list = {0}, spans = {0};
	struct error err;

	buffer_printf(&list, "@%s", fuzz_file("list", data, size));
	if (xpcs_frame_list_add(&spans, buffer_string(&list), &err) == 0) {
		const struct xpcs_span *span = BUFFER_ITEMS(&spans, struct xpcs_span);

		for (size_t i = 0; i < BUFFER_COUNT(&spans, struct xpcs_span); i++)
			if (span[i].first >= span[i].end || span[i].end > XPCS_FRAMES_MAX ||
			    (i > 0 && span[i].first <= span[i - 1].end))
				abort();
	}
	buffer_free(&list);
	buffer_free(&spans);
	return 0;
}
