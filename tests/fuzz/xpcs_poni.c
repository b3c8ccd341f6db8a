/* PONI files.  What is accepted must place the detector, or give its distance. */
#include <stdlib.h>

#include "fuzz.h"
#include "xpcs/qmap/poni.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct xpcs_qmap qmap = {.rows = 6, .cols = 8, .geometry = XPCS_GEOMETRY_UNKNOWN};
	char *text = strndup((const char *)data, size);
	struct error err;

	if (text != NULL && xpcs_poni_parse(&qmap, text, &err) == 0 &&
	    !xpcs_placement_is_valid(&qmap.placement) && !(qmap.geometry.distance_m > 0))
		abort();
	free(text);
	return 0;
}
