/* Stands in for libFuzzer in `make check`: feeds the target each file that is named. */
#include <stdio.h>
#include <stdlib.h>

#include "base/io.h"
#include "fuzz.h"

int
main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct buffer content = {0};
		struct error err;

		fprintf(stderr, "%s\n", argv[i]);
		if (io_slurp(argv[i], 1 << 30, &content, &err) < 0) {
			fprintf(stderr, "%s\n", err.text);
			return 1;
		}
		/* A copy without slack, so that a sanitizer sees any read past the end. */
		uint8_t *exact = malloc(content.size + (content.size == 0));
		if (exact == NULL)
			return 1;
		memcpy(exact, buffer_string(&content), content.size);
		LLVMFuzzerTestOneInput(exact, content.size);
		free(exact);
		buffer_free(&content);
	}
	return 0;
}
