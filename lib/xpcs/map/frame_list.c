#include "xpcs/map/frame_list.h"

#include <ctype.h>

#include "base/list.h"
#include "base/watch.h"
#include "table/read/field.h"

enum { LIST_BYTES_MAX = 64 << 20 };

#define SEPARATORS " \t,;\"'[]"

static bool
take_span(const char **at, struct xpcs_span *span)
{
	struct list_range range;

	if (!list_take_range(at, &range) || range.last >= XPCS_FRAMES_MAX)
		return false;
	*span = (struct xpcs_span){(uint32_t)range.first, (uint32_t)range.last + 1};
	return true;
}

/* Returns the number of items on the line, or -1. */
static int
parse_line(struct buffer *spans, const char *at, struct error *err)
{
	for (int items = 0;; items++) {
		struct xpcs_span span;

		at += strspn(at, SEPARATORS);
		if (strchr("#\r\n", *at) != NULL)
			return items;
		const char *item = at;
		if (!take_span(&at, &span))
			return error_set(err,
			                 "'%.*s' is not a frame from 0 or a range such as 10-12",
			                 (int)strcspn(item, ",;\r\n") % 80, item);
		buffer_append(spans, &span, sizeof span);
	}
}

/* A column of flags, one for each frame, would pass for frames 0 and 1. */
static bool
are_flags(const struct xpcs_span *spans, size_t count)
{
	size_t flags = 0;

	for (size_t i = 0; i < count; i++)
		flags += spans[i].end <= 2;
	return count > 2 && flags == count;
}

/* Words without a digit, but not a missing value such as NaN. */
static bool
is_title(const char *line)
{
	const char *word = line + strspn(line, SEPARATORS);
	const struct table_text first = {word, strcspn(word, SEPARATORS "\r\n")};

	return isalpha((unsigned char)*word) &&
	       strcspn(line, "0123456789") >= strcspn(line, "\r\n") &&
	       !table_field_is_missing(first, (struct table_words){0});
}

static int
parse_file(struct buffer *spans, const char *at, struct error *err)
{
	size_t listed = 0, pairs = 0, longer = 0; /* items; lines of two items; lines of more */
	bool titled = false;

	for (size_t line = 1; *at != '\0'; line++) {
		const bool title = listed == 0 && is_title(at);
		int items = title ? 0 : parse_line(spans, at, err);

		if (titled && items > 1)
			items = error_set(
				err,
				"several columns under a header; give only the column of frames");
		if (items < 0)
			return error_at(err, "line %zu", line);
		titled |= title;
		listed += (size_t)items;
		pairs += items == 2;
		longer += items > 2;
		at += strcspn(at, "\r\n");
		at += strncmp(at, "\r\n", 2) == 0 ? 2 : *at != '\0';
	}
	if (pairs > 1 && longer == 0)
		return error_set(err, "two columns may be ranges, or frames beside something else; "
		                      "give one frame, or one range such as 10-12, on each line");
	if (listed > 0 && !spans->failed &&
	    are_flags((const struct xpcs_span *)(void *)(spans->data + spans->size) - listed,
	              listed))
		return error_set(err, "holds only 0 and 1, like a flag for each frame; list the "
		                      "numbers of the bad frames");
	return 0;
}

static int
add_file(struct buffer *spans, const char *path, struct error *err)
{
	struct buffer text = {0};
	const char *list = watch_input(path, err) < 0
	                           ? NULL
	                           : io_slurp_list(path, LIST_BYTES_MAX, "frames", &text, err);
	int status = list == NULL ? -1 : 0;

	if (status == 0 && parse_file(spans, list, err) < 0)
		status = error_at(err, "%s", path);
	buffer_free(&text);
	return status;
}

bool
xpcs_spans_parse(struct buffer *spans, const char *list)
{
	const size_t before = spans->size;
	struct error ignored;
	const bool sound = parse_file(spans, list, &ignored) == 0 && spans->size > before;

	xpcs_spans_tidy(spans);
	return sound;
}

int
xpcs_frame_list_add(struct buffer *spans, const char *list, struct error *err)
{
	if (list[0] == '@' && add_file(spans, list + 1, err) < 0)
		return -1;
	if (list[0] != '@' && !xpcs_spans_parse(spans, list))
		return error_misuse(err,
		                    "--bad-frames '%.80s': expected frames from 0 and ranges, such "
		                    "as 3,10-12, or @FILE, or auto",
		                    list);
	xpcs_spans_tidy(spans);
	return buffer_check(spans, err);
}
