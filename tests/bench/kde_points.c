/*
 * kde_points COUNT [sphere]: x, y and weight on a square of side 2000, 80% of them in 50
 * clusters; or latitude, longitude and weight on a square of 20 degrees from 30 N.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"

enum { CLUSTERS = 50, SIDE = 2000 };

/* A value from 0, with a fixed number of decimals; far faster than printf(). */
static char *
put(char *at, double value, int decimals, char end)
{
	static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
	char digits[24];
	int count = 0;

	for (uint64_t left = (uint64_t)(value * scales[decimals]); left > 0 || count <= decimals;
	     left /= 10)
		digits[count++] = (char)('0' + left % 10);
	while (count-- > 0) {
		*at++ = digits[count];
		if (count == decimals)
			*at++ = '.';
	}
	*at++ = end;
	return at;
}

int
main(int argc, char **argv)
{
	struct random random = {5};
	double clusters[CLUSTERS][3];

	for (int i = 0; i < CLUSTERS; i++) {
		clusters[i][0] = 100 + (SIDE - 200) * random_uniform(&random);
		clusters[i][1] = 100 + (SIDE - 200) * random_uniform(&random);
		clusters[i][2] = 10 + 50 * random_uniform(&random);
	}
	for (long long left = argc > 1 ? strtoll(argv[1], NULL, 10) : 0; left > 0;) {
		const double *cluster = clusters[random_below(&random, CLUSTERS)];
		const int scattered = random_below(&random, 5) == 0;
		const double x = scattered ? SIDE * random_uniform(&random)
		                           : cluster[0] + cluster[2] * random_normal(&random);
		const double y = scattered ? SIDE * random_uniform(&random)
		                           : cluster[1] + cluster[2] * random_normal(&random);
		char line[80], *at = line;

		if (x < 1 || x > SIDE - 1 || y < 1 || y > SIDE - 1)
			continue;
		at = argc > 2 ? put(put(at, 30 + y / 100, 6, '\t'), x / 100, 6, '\t')
		              : put(put(at, x, 5, '\t'), y, 5, '\t');
		at = put(at, 0.1 + 9.9 * random_uniform(&random), 3, '\n');
		fwrite_unlocked(line, 1, (size_t)(at - line), stdout);
		left--;
	}
	return fflush(stdout) != 0;
}
