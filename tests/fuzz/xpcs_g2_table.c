/* Tables of g2, through the fits.  A fit has finite parameters, or none. */
#include <stdlib.h>

#include "fuzz.h"
#include "xpcs/fit/flow.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fit_settings settings = FIT_DEFAULTS;
	struct g2_fit *fits = NULL;
	struct g2_run run;
	struct error err;

	settings.model = (enum g2_model)(size / 2 % 4);
	if (size % 4 == 0)
		g2_hold(&settings.limits, FIT_BASELINE, 1);
	settings.shared_contrast = size % 5 == 0;
	if (xpcs_g2_run_read(&run, fuzz_file("g2.tsv", data, size), NULL, &err) == 0)
		fits = xpcs_g2_fit_run(&run, &settings, &err);

	const size_t count = fits == NULL ? 0 : xpcs_g2_run_bin_count(&run);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < FIT_PARAMETERS; j++)
			if (xpcs_g2_model_has(settings.model, j) &&
			    fit_has_parameters(&fits[i]) !=
			            (isfinite(fits[i].values[j]) && isfinite(fits[i].errors[j])))
				abort();
	if (fits != NULL && xpcs_diffusion_from_fits(fits, count).bins > count)
		abort();
	if (fits != NULL && xpcs_flow_from_fits(fits, count).bins > count)
		abort();
	free(fits);
	xpcs_g2_run_free(&run);
	return 0;
}
