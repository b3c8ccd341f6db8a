#include "image/chart/plot.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/scratch.h"

bool
plot_starts_with(const struct plot_request *request, const char *magic)
{
	return strncmp(request->head, magic, strlen(magic)) == 0;
}

/* Whether the first line of `list`, cut at any of `separators`, holds the word. */
static bool
lists_word(const char *list, const char *separators, const char *word, size_t size)
{
	const char *const end = list + strcspn(list, "\r\n");

	while (list < end) {
		size_t length = strcspn(list, separators);

		length = list + length > end ? (size_t)(end - list) : length;
		if (length == size && memcmp(list, word, size) == 0)
			return true;
		list += length + 1;
	}
	return false;
}

bool
plot_has_columns(const struct plot_request *request, const char *columns)
{
	const char *header =
		request->head +
		(plot_starts_with(request, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

	for (size_t size; *columns != '\0'; columns += size + strspn(columns + size, " ")) {
		size = strcspn(columns, " ");
		if (!lists_word(header, "\t,;\"", columns, size))
			return false;
	}
	return true;
}

int
plot_choose_kind(const struct plot_request *request, const char *const *kinds, struct error *err)
{
	struct buffer known = {0};

	for (int i = 0; kinds[i] != NULL; i++)
		if (request->kind == NULL || strcmp(request->kind, kinds[i]) == 0)
			return i;
	for (int i = 0; kinds[i] != NULL; i++)
		buffer_printf(&known, "%s%s", i == 0 ? "" : ", ", kinds[i]);
	error_fill(err, ERROR_MISUSE, "%s: has no picture of the kind \"%s\"; choose from: %s",
	           request->names[0], request->kind, buffer_string(&known));
	buffer_free(&known);
	return -1;
}

bool
plot_selects(const struct plot_request *request, const char *name)
{
	return request->select == NULL || lists_word(request->select, ",", name, strlen(name));
}

struct colour_scale
plot_scale(const struct plot_request *request, struct colour_scale natural)
{
	if (request->palette_given)
		natural.palette = request->scale.palette;
	if (request->stretch_given)
		natural.stretch = request->scale.stretch;
	if (request->range_given) {
		natural.low = request->scale.low;
		natural.high = request->scale.high;
	} else if (natural.stretch == STRETCH_LOG && natural.low <= 0 && natural.high > 0) {
		natural.low = natural.high / 1000;
	}
	return natural;
}

static int
write_bare(const char *path, const struct chart_map *map, bool first_row_on_top, struct error *err)
{
	struct picture picture = {map->width, map->height, PICTURE_RGBA, NULL};
	const size_t count = map->width * map->height, row_bytes = map->width * PICTURE_RGBA;
	struct colour_scale scale = map->scale;

	if ((!(scale.low < scale.high) &&
	     palette_scale_fit(&scale, map->values, count, 0, err) < 0) ||
	    (picture.pixels = memory_zeros(count, PICTURE_RGBA, err)) == NULL)
		return -1;
	picture_paint(picture.pixels, map->values, count, &scale);
	for (size_t row = 0; !first_row_on_top && row < map->height / 2; row++) {
		uint8_t *upper = picture.pixels + row * row_bytes;
		uint8_t *lower = picture.pixels + (map->height - 1 - row) * row_bytes;

		for (size_t i = 0; i < row_bytes; i++) {
			const uint8_t kept = upper[i];

			upper[i] = lower[i];
			lower[i] = kept;
		}
	}
	const int status = picture_write_png(path, &picture, err);
	free(picture.pixels);
	return status;
}

int
plot_map(const struct plot_request *request, const struct chart_panel *panel,
         const struct chart_map *map, struct error *err)
{
	const bool rows_descend = map->extent.y_first > map->extent.y_last;
	const bool axis_descends = panel->y.reversed || panel->y.from > panel->y.to;

	if (request->bare)
		return write_bare(request->page.path, map, rows_descend != axis_descends, err);

	struct chart *chart = chart_open(&request->page, 1, 1, err);
	if (chart == NULL)
		return -1;
	chart_panel(chart, panel);
	chart_map(chart, map);
	return chart_close(chart, 0, err);
}

/* The inputs as regular files. */
struct spool {
	const char **files;
	const char **names;
	struct scratch *copies;
	size_t count;
};

static int
copy_to(const char *path, struct scratch *copy, struct error *err)
{
	struct input in;
	ssize_t got = input_open(&in, path, err) < 0 ? -1 : scratch_open(copy, err);

	while (got >= 0 && (got = input_want(&in, 1, err)) > 0) {
		got = scratch_append(copy, input_bytes(&in), (size_t)got, err);
		input_consume(&in, in.window.size - in.start);
	}
	input_close(&in);
	return (int)got;
}

static int
spool_input(struct spool *spool, size_t index, const char *path, struct error *err)
{
	struct stat status;

	spool->files[index] = path;
	spool->names[index] = io_name(path);
	if (!io_is_stdin(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode))
		return 0;
	spool->files[index] = spool->copies[index].path;
	return copy_to(path, &spool->copies[index], err);
}

static int
spool_inputs(struct spool *spool, struct paths inputs, struct error *err)
{
	if ((spool->files = memory_zeros(inputs.count, sizeof(const char *), err)) == NULL ||
	    (spool->names = memory_zeros(inputs.count, sizeof(const char *), err)) == NULL ||
	    (spool->copies = memory_zeros(inputs.count, sizeof(struct scratch), err)) == NULL)
		return -1;
	spool->count = inputs.count;
	for (size_t i = 0; i < inputs.count; i++)
		if (spool_input(spool, i, inputs.names[i], err) < 0)
			return -1;
	return 0;
}

/* In a message that starts with the name of a scratch copy, put the user's name back. */
static void
restore_name(const struct spool *spool, struct error *err)
{
	for (size_t i = 0; i < spool->count; i++) {
		const size_t length = strlen(spool->files[i]);

		if (spool->copies[i].is_open && strncmp(err->text, spool->files[i], length) == 0 &&
		    strncmp(err->text + length, ": ", 2) == 0) {
			memmove(err->text, err->text + length + 2,
			        strlen(err->text + length + 2) + 1);
			error_prepend(err, "%s", spool->names[i]);
		}
	}
}

static int
ask_in_turn(plot_function *const *families, const struct spool *spool, struct plot_request request,
            struct error *err)
{
	char head[PLOT_HEAD_BYTES + 1];
	const int fd = io_open(spool->files[0], err);

	if (fd < 0)
		return -1;
	const ssize_t got = io_read(fd, head, PLOT_HEAD_BYTES, spool->names[0], err);
	close(fd);
	if (got <= 0)
		return got < 0 ? -1 : error_set(err, "%s: is empty", spool->names[0]);
	head[got] = '\0';
	request.files = (struct paths){spool->files, spool->count};
	request.names = spool->names;
	request.head = head;
	request.head_size = (size_t)got;

	for (; *families != NULL; families++) {
		const enum plot_answer answer = (*families)(&request, err);

		if (answer == PLOT_FAILED)
			restore_name(spool, err);
		if (answer != PLOT_NOT_MINE)
			return answer;
	}
	return error_set(err, "%s: not a result that has a picture; kv-plot(1) lists those that do",
	                 spool->names[0]);
}

int
plot_ask(plot_function *const *families, struct paths inputs, struct plot_request request,
         struct error *err)
{
	struct spool spool = {0};
	int status = spool_inputs(&spool, inputs, err);

	if (status >= 0)
		status = ask_in_turn(families, &spool, request, err);
	for (size_t i = 0; i < spool.count; i++)
		scratch_close(&spool.copies[i]);
	free(spool.files);
	free(spool.names);
	free(spool.copies);
	return status;
}
