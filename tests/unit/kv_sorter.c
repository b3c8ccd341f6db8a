/* The sorter against qsort(), in memory, with spills, and with several merge passes. */
#include "base/buffer.h"
#include "kv/sorter.h"
#include "unit.h"

/* Items lie in the pool in the order of their arrival, which thus breaks ties. */
static int
compare_naively(const void *left, const void *right)
{
	const struct sorter_item *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	for (size_t i = 0; i < a->name_size && i < b->name_size; i++)
		if (a->bytes[i] != b->bytes[i])
			return (unsigned char)a->bytes[i] - (unsigned char)b->bytes[i];
	if (a->name_size != b->name_size)
		return a->name_size < b->name_size ? -1 : 1;
	return a->bytes < b->bytes ? -1 : 1;
}

static struct sorter_item
draw_item(struct random *random, char *room, size_t largest)
{
	const size_t size = random_below(random, random_below(random, 500) == 0 ? largest : 60);
	const size_t name_size = random_below(random, size < 3 ? size + 1 : 4);

	for (size_t i = 0; i < size; i++)
		room[i] = (char)(random_bits(random) & (i < name_size ? 0x81 : 0xff));
	return (struct sorter_item){random_below(random, 20) << 59, room, size, name_size};
}

static void
check_sort(size_t count, size_t largest, size_t memory)
{
	struct random random = {count + memory};
	struct buffer pool = {0}, list = {0};
	struct sorter_item *items = buffer_array(&list, count, sizeof *items), item;
	char *room = buffer_array(&pool, 1, count * 61 + (count / 100 + 5) * largest);
	struct error err;
	struct sorter *sorter = sorter_create(memory, &err);

	require(sorter != NULL && items != NULL && room != NULL, "no memory");
	for (size_t i = 0; i < count; i++) {
		items[i] = draw_item(&random, room, largest);
		room += items[i].size + 1;
		assert_ok(sorter_add(sorter, items[i], &err));
	}
	qsort(items, count, sizeof *items, compare_naively);
	for (size_t i = 0; i < count; i++) {
		require(sorter_next(sorter, &item, &err) == 1 && item.rank == items[i].rank &&
		                item.size == items[i].size &&
		                item.name_size == items[i].name_size &&
		                memcmp(item.bytes, items[i].bytes, item.size) == 0,
		        "item %zu of %zu", i, count);
	}
	assert_int_equal(sorter_next(sorter, &item, &err), 0);
	assert_int_equal(sorter_next(sorter, &item, &err), 0);
	sorter_free(sorter);
	buffer_free(&pool);
	buffer_free(&list);
}

static void
in_memory(void **state)
{
	for (size_t count = 0; count < 40; count++)
		check_sort(count, 60, 1 << 30);
	check_sort(50000, 60, 1 << 30);
}

static void
with_one_merge(void **state)
{
	check_sort(50000, 60, 1 << 20);
}

/* 64K holds some 700 items and merges 8 runs at a time, so the longest takes three passes. */
static void
with_several_passes(void **state)
{
	for (size_t count = 4000; count < 8000; count += 333)
		check_sort(count, 60, 1 << 16);
	check_sort(400000, 60, 1 << 16);
}

static void
with_items_larger_than_the_memory(void **state)
{
	check_sort(20000, 300000, 1 << 16);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(in_memory),
	                                   cmocka_unit_test(with_one_merge),
	                                   cmocka_unit_test(with_several_passes),
	                                   cmocka_unit_test(with_items_larger_than_the_memory)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
