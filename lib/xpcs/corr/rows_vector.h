/*
 * The vector form of the row kernels.  rows.c includes this once for each level of
 * processor, having defined the TARGET, the NAME of a function, the vectors of
 * floats and of doubles, FLOATS in one, and FMA, LOW and HIGH on them.
 */

/* Add the floats to as many doubles, and return their two halves added, as doubles. */
TARGET static inline doubles
NAME(flush)(floats sums, double *to)
{
	typedef doubles unaligned __attribute__((aligned(sizeof(double))));
	const doubles low = LOW(sums), high = HIGH(sums);

	((unaligned *)to)[0] += low;
	((unaligned *)to)[1] += high;
	return low + high;
}

TARGET static inline double
NAME(total)(doubles sums)
{
	double total = 0;

	for (size_t lane = 0; lane < FLOATS / 2; lane++)
		total += sums[lane];
	return total;
}

/* Two vectors of pixels by four steps: eight sums, enough to hide the latency of an FMA. */
TARGET static void
NAME(products)(const float *rows, size_t count, size_t width, size_t step, size_t steps, double *g2,
               double *totals)
{
	doubles total[ROWS_STEPS] = {0};

	for (size_t slot = 0; slot < width; slot += 2 * FLOATS) {
		floats sums[ROWS_STEPS][2] = {0};

		for (const float *row = rows + slot; row < rows + count * TAU_ROW; row += TAU_ROW)
			for (size_t k = 0; k < ROWS_STEPS; k++)
				for (size_t v = 0; v < 2; v++)
					sums[k][v] = FMA(
						((const floats *)row)[v],
						((const floats *)(row - (step + k) * TAU_ROW))[v],
						sums[k][v]);
		for (size_t k = 0; k < ROWS_STEPS; k++)
			for (size_t v = 0; v < 2 && k < steps; v++)
				total[k] += NAME(flush)(sums[k][v],
				                        g2 + k * TAU_ROW + slot + v * FLOATS);
	}
	for (size_t k = 0; k < steps; k++)
		totals[k] = NAME(total)(total[k]);
}

TARGET static double
NAME(dot)(const float *rows, size_t count, size_t width, size_t step)
{
	doubles total = {0};

	for (const float *row = rows; row < rows + count * TAU_ROW; row += TAU_ROW) {
		floats sums[ROWS_LANES / FLOATS] = {0};

		for (size_t slot = 0; slot < width; slot += ROWS_LANES)
			for (size_t v = 0; v < ROWS_LANES / FLOATS; v++)
				sums[v] = FMA(((const floats *)(row + slot))[v],
				              ((const floats *)(row - step * TAU_ROW + slot))[v],
				              sums[v]);
		for (size_t v = 1; v < ROWS_LANES / FLOATS; v++)
			sums[0] += sums[v];
		total += LOW(sums[0]) + HIGH(sums[0]);
	}
	return NAME(total)(total);
}

TARGET static void
NAME(weigh)(const float *rows, const float *weights, size_t count, size_t width, double *sums)
{
	for (size_t slot = 0; slot < width; slot += ROWS_LANES) {
		floats sum[ROWS_LANES / FLOATS] = {0};

		for (size_t row = 0; row < count; row++)
			for (size_t v = 0; v < ROWS_LANES / FLOATS; v++)
				sum[v] += weights[row] *
				          ((const floats *)(rows + row * TAU_ROW + slot))[v];
		for (size_t v = 0; v < ROWS_LANES / FLOATS; v++)
			NAME(flush)(sum[v], sums + slot + v * FLOATS);
	}
}

TARGET static void
NAME(add)(const float *rows, size_t count, size_t width, bool squared, double *sums)
{
	for (size_t slot = 0; slot < width; slot += ROWS_LANES) {
		floats sum[ROWS_LANES / FLOATS] = {0};

		for (const float *row = rows + slot; row < rows + count * TAU_ROW; row += TAU_ROW) {
			for (size_t v = 0; v < ROWS_LANES / FLOATS; v++) {
				const floats value = ((const floats *)row)[v];

				if (squared)
					sum[v] = FMA(value, value, sum[v]);
				else
					sum[v] += value;
			}
		}
		for (size_t v = 0; v < ROWS_LANES / FLOATS; v++)
			NAME(flush)(sum[v], sums + slot + v * FLOATS);
	}
}

TARGET static void
NAME(join)(const float *rows, size_t count, size_t width, float *to)
{
	for (size_t row = 0; row < count; row++, rows += 2 * TAU_ROW, to += TAU_ROW)
		for (size_t slot = 0; slot < width; slot += ROWS_LANES)
			for (size_t v = 0; v < ROWS_LANES / FLOATS; v++)
				((floats *)(to + slot))[v] =
					((const floats *)(rows + slot))[v] +
					((const floats *)(rows + TAU_ROW + slot))[v];
}

static const struct row_kernels NAME(kernels) = {NAME(products), NAME(dot), NAME(weigh), NAME(add),
                                                 NAME(join)};

#undef TARGET
#undef NAME
#undef floats
#undef doubles
#undef FLOATS
#undef FMA
#undef LOW
#undef HIGH
