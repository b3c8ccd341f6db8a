/* Plans, and streams on their way through a reducer.  Text gets past the checksums. */
#include "fuzz.h"
#include "sky/reduce/reduce.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file("stream", data, size);
	const struct sky_reduction reduction = {
		.goal = SKY_PARTIAL,
		.rule = {(int64_t)(size % (SKY_CHI_MEAN + 1)), 4, 0.3},
		.output = "/dev/null",
		.history = "",
		.incomplete = true,
		.threads = 1,
		.memory = 1 << 20};
	struct sky_plan plan = {0};
	struct error err;

	IGNORE_FAILURE(sky_plan_read(&plan, path, &err));
	sky_plan_free(&plan);
	struct kv_reader *reader = kv_open((struct paths){&path, 1}, &err);
	if (reader != NULL)
		IGNORE_FAILURE(sky_reduce(reader, &reduction, &err));
	kv_close(reader);
	return 0;
}
