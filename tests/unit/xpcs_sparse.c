/* Finding the events of an image, on every kind of processor, against a look at each pixel. */
#include "unit.h"

#include "xpcs/frames/sparse.h"

enum { MOST_PIXELS = 9000, FIRST_PIXEL = 77 };

/* With bytes, only the larger values are listed. */
static void
check_events(struct frame_events *events, const uint32_t *image, size_t count)
{
	const uint32_t least = events->bytes.size > 0 ? FRAME_BYTE_LIMIT : 1;
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		if (events->bytes.size > 0)
			assert_int_equal(events->bytes.data[FIRST_PIXEL + i],
			                 image[i] < least ? image[i] : 0);
		if (image[i] < least)
			continue;
		require(found < frame_event_count(events), "pixel %zu is missing", i);
		assert_int_equal(BUFFER_ITEMS(&events->pixels, uint32_t)[found], FIRST_PIXEL + i);
		assert_int_equal(BUFFER_ITEMS(&events->values, uint32_t)[found++], image[i]);
	}
	assert_int_equal(frame_event_count(events), found);
	events->pixels.size = events->values.size = 0;
	if (events->bytes.size > 0)
		memset(events->bytes.data, 0x55, events->bytes.size);
}

static void
values_and_planes_give_the_lit_pixels(void **state)
{
	static uint32_t image[MOST_PIXELS];
	static char values[4 * MOST_PIXELS], planes[4 * MOST_PIXELS + BUFFER_SLACK];
	struct frame_events events = {0};
	struct random random = {5};

	for (int trial = 0; trial < 240; trial++) {
		const size_t width = (size_t)1 << trial % 3;
		const size_t count = 8 +
		                     random_below(&random, trial % 2 == 0 ? 200 : MOST_PIXELS - 8),
			     octets = count / 8;
		const uint64_t limit = (uint64_t)2 << random_below(&random, 8 * width);
		const double occupancy = random_uniform(&random);

		memset(planes, 0xff, sizeof planes);
		memset(planes, 0, 8 * octets * width);
		for (size_t i = 0; i < count; i++) {
			image[i] = random_uniform(&random) < occupancy
			                   ? random_below(&random, limit)
			                   : 0;
			memcpy(values + i * width, &image[i], width);
			for (size_t bit = 0; i < 8 * octets && bit < 8 * width; bit++)
				planes[bit * octets + i / 8] |= (image[i] >> bit & 1) << i % 8;
		}
		require(buffer_array(&events.bytes, trial < 120 ? 0 : FIRST_PIXEL + count, 1) !=
		                NULL,
		        "no memory");
		for (enum cpu_level cpu = CPU_PLAIN; cpu <= cpu_level(); cpu++) {
			xpcs_sparse_from_values(cpu, values, width, count, FIRST_PIXEL, &events);
			check_events(&events, image, count);
			xpcs_sparse_from_planes(cpu, planes, width, 8 * octets, FIRST_PIXEL,
			                        &events);
			check_events(&events, image, 8 * octets);
		}
	}
	xpcs_frame_events_free(&events);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(values_and_planes_give_the_lit_pixels)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
