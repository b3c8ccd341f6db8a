/* Models, as streams and as typed tables: whatever loads must derive and print. */
#include "fuzz.h"
#include "stat/stat.h"

enum { MEMORY = 1 << 16, ITEMS_MAX = 256 };

static void
print_all(struct stat_model *model)
{
	const struct stat_spec *spec = &model->context.spec;
	struct stat_choices choices = STAT_DEFAULT_CHOICES;
	struct error err;
	size_t items = spec->lags.count;

	for (size_t i = 0; i < spec->runs.count; i++)
		items += (size_t)spec->runs.items[i];
	/* Large results are slow, and no fault. */
	if (items <= ITEMS_MAX && stat_model_load_backlog(model, &err) == 0 &&
	    stat_model_save(model, "/dev/null", true, &err) == 0 &&
	    stat_choose_intervals(&choices, 4, &err) == 0 &&
	    stat_model_derive(model, &choices, 1, &err) == 0) {
		for (const struct stat_product *product = spec->engine->products; product->name;
		     product++)
			IGNORE_FAILURE(stat_model_write(model, product, "/dev/null", 1, &err));
		for (const struct stat_product *test = spec->engine->tests; test && test->name;
		     test++)
			IGNORE_FAILURE(stat_test(model, test, 1, NULL, "/dev/null", &err));
	}
	stat_choices_free(&choices);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file("model", data, size);
	const struct paths paths = {&path, 1};
	struct error err;
	struct stat_model *model = stat_model_load(paths, MEMORY, (struct kv_demand){0}, &err);

	if (model != NULL)
		print_all(model);
	stat_model_free(model);
	for (size_t i = 0; size > 0 && data[0] != '#' && stat_engines[i] != NULL; i++) {
		model = stat_model_create(MEMORY, &err);
		model->context.spec = (struct stat_spec){.engine = stat_engines[i], .passes = 1};
		if (stat_load_prior(model, paths, NULL, &(struct stat_wishes){0}, false, &err) == 0)
			print_all(model);
		stat_model_free(model);
	}
	return 0;
}
