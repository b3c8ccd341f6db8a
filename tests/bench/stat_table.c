/*
 * stat_table ROWS [labels|groups]: the benchmark's table, of four correlated columns.  The first
 * two may be labels, or the first may name one of ROWS / 10 groups.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

int
main(int argc, char **argv)
{
	const long rows = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	const int labels = argc > 2 && strcmp(argv[2], "labels") == 0;
	const int groups = argc > 2 && strcmp(argv[2], "groups") == 0;
	struct random random = {1};

	puts("a\tb\tc\td");
	for (long row = 0; row < rows; row++) {
		const double a = random_normal(&random), b = 0.6 * a + 0.8 * random_normal(&random);
		const double c = -2 * log(1 - random_uniform(&random));
		const double d = 100 * random_uniform(&random);

		if (labels)
			printf("site%.0f\tclass_%.0f\t%.6f\t%.6f\n", 50 + 5 * a, 20 + 2 * b, c, d);
		else if (groups)
			printf("u%zu\t%.6f\t%.6f\t%.6f\n",
			       (size_t)random_below(&random, (uint64_t)rows / 10 + 1), 10 + 3 * b,
			       c, d);
		else
			printf("%.6f\t%.6f\t%.6f\t%.6f\n", a, 10 + 3 * b, c, d);
	}
	return fflush(stdout) != 0;
}
