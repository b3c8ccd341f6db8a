/* Plain lines or a text stream, through the sorter and the adder. */
#include "fuzz.h"
#include "kv/sum.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct kv_sum_options options = {.output = "/dev/null", .memory = 1 << 16};
	const char *path = fuzz_file("pairs", data, size);
	struct kv_either input;
	struct error err;

	if (kv_either_open(&input, (struct paths){&path, 1}, &err) == 0) {
		IGNORE_FAILURE(kv_sum(&input, &options, &err));
		kv_either_close(&input);
	}
	return 0;
}
