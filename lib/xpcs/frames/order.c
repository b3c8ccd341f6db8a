/* The order of a series of image files, from the number in their names. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/report.h"
#include "xpcs/frames/format.h"

enum { DIGITS_MAX = 18 };

bool
xpcs_frame_files_number(const struct frame_file *files, size_t count, size_t *place)
{
	const char *first = files->path;
	size_t start = strlen(first);

	for (size_t i = 1; i < count; i++) {
		size_t same = 0;

		while (same < start && files[i].path[same] == first[same])
			same++;
		start = same;
	}
	/* In a single name, it is the last number. */
	while (count == 1 && start > 0 && first[start - 1] != '/' &&
	       !isdigit((unsigned char)first[start - 1]))
		start--;
	while (start > 0 && isdigit((unsigned char)first[start - 1]))
		start--;
	const char *ending = first + start + strspn(first + start, "0123456789");
	for (size_t i = 0; i < count; i++) {
		const size_t digits = strspn(files[i].path + start, "0123456789");

		if (digits == 0 || digits > DIGITS_MAX ||
		    strcmp(files[i].path + start + digits, ending) != 0)
			return false;
	}
	*place = start;
	return true;
}

static int
compare_numbers(const void *left, const void *right)
{
	const struct frame_file *a = left, *b = right;

	return (a->first_number > b->first_number) - (a->first_number < b->first_number);
}

/* As strcmp(), but the first numbers that differ give *order, and not the result. */
static int
compare_names(const char *a, const char *b, int *order)
{
	for (*order = 0;;) {
		if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
			char *after_a, *after_b;
			const unsigned long long x = strtoull(a, &after_a, 10),
						 y = strtoull(b, &after_b, 10);

			*order = *order != 0 ? *order : (x > y) - (x < y);
			a = after_a;
			b = after_b;
		}
		if (*a != *b || *a == '\0')
			return *a - *b;
		a++;
		b++;
	}
}

static int
compare_all_numbers(const void *left, const void *right)
{
	const struct frame_file *a = left, *b = right;
	int order;

	compare_names(a->path, b->path, &order);
	return order;
}

/* The shell puts scan1_10 before scan1_2. */
static void
order_by_all_numbers(struct frame_file *files, size_t count)
{
	bool alike = true;
	int order;

	for (size_t i = 1; alike && i < count; i++)
		alike = compare_names(files->path, files[i].path, &order) == 0;
	if (alike)
		qsort(files, count, sizeof *files, compare_all_numbers);
	report_warning("the names of %s and the other files do not differ in just one number; "
	               "they are taken in the order %s, with no frame lost",
	               files->path, alike ? "of their numbers" : "given");
}

/* Whole runs are joined in the order given, which is wrong if the shell put run10 before run2. */
static void
warn_of_disorder(const struct frame_file *files, size_t count)
{
	for (const struct frame_file *file = files + 1; file < files + count; file++) {
		int order;

		if (file->first_number < 0 &&
		    compare_names(file[-1].path, file->path, &order) == 0 && order > 0) {
			report_warning("%s is read before %s, as given; check that this is their "
			               "order in time",
			               file[-1].path, file->path);
			return;
		}
	}
}

static int
check_numbers(const struct frame_file *files, size_t count, bool single, struct error *err)
{
	for (const struct frame_file *file = files + 1; file < files + count; file++) {
		const int64_t gap = file->first_number - file[-1].first_number - 1;
		const bool at_an_end = file == files + 1 || file == files + count - 1;

		if (gap < 0)
			return error_set(err, "%s and %s: have the same number; name only one",
			                 file[-1].path, file->path);
		if (gap > 0 && !single)
			return error_set(
				err,
				"%s: follows %s, so a file of several frames is missing, and "
				"their number is not known",
				file->path, file[-1].path);
		if (at_an_end && count > 2 && gap > 10 * (int64_t)count)
			return error_set(err,
			                 "%s and %s: are %" PRId64
			                 " numbers apart, so one of them seems "
			                 "not to belong to the series; leave it out",
			                 file[-1].path, file->path, gap + 1);
	}
	return 0;
}

int
xpcs_frame_files_order(struct frame_file *files, size_t count, struct error *err)
{
	bool single = true;
	size_t place;

	for (size_t i = 0; i < count; i++) {
		if (count == 1 || !(files[i].format->traits & FRAME_NUMBERED)) {
			warn_of_disorder(files, count);
			return 0;
		}
		single &= files[i].info.count == 1;
	}
	if (!xpcs_frame_files_number(files, count, &place)) {
		order_by_all_numbers(files, count);
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		files[i].first_number = files[i].last_number =
			strtoll(files[i].path + place, NULL, 10);
	qsort(files, count, sizeof *files, compare_numbers);
	return check_numbers(files, count, single, err);
}
