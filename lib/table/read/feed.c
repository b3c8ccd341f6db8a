#include "table/read/feed.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"

enum { SEEK_BYTES = 1 << 20, FILE_ID_SHIFT = 44 };

/* The column of `layout` that has this name; failing that, in another case. */
static size_t
place_of(const struct table_layout *layout, const char *name, size_t likely)
{
	size_t place = SIZE_MAX;

	if (likely < layout->width && strcmp(layout->columns[likely].name, name) == 0)
		return likely;
	if (table_layout_find(layout, table_text_of(name), false, &place) == 0)
		table_layout_find(layout, table_text_of(name), true, &place);
	return place;
}

static int
match_columns(struct table_file *file, const struct table_file *first, struct error *err)
{
	const struct table_layout *own = &file->layout, *model = &first->layout;
	const bool by_name = own->has_header && model->has_header;

	if (own->width > 0 && !by_name && own->width != model->width)
		return error_set(err, "%s: has %zu columns, but %s has %zu", io_name(file->path),
		                 own->width, io_name(first->path), model->width);
	file->places = memory_zeros(model->width, sizeof *file->places, err);
	if (file->places == NULL)
		return -1;
	for (size_t j = 0; j < model->width; j++)
		file->places[j] = by_name ? place_of(own, model->columns[j].name, j) : j;
	return 0;
}

/* Note the current file's size and fingerprint. */
static int
hash_input(struct table_feed *feed, int fd, struct error *err)
{
	feed->size = io_size(fd);
	return feed->size < 0 ? 0 : hash_file(&feed->fingerprint, fd, feed->form.in.name, err);
}

static int
read_layout(struct table_feed *feed, struct error *err)
{
	struct table_file *file = &feed->files[feed->current];

	file->path = feed->paths.names[feed->current];
	if (table_form_open(&feed->form, file->path, feed->options, &file->layout, err) < 0)
		return -1;
	feed->lines = file->layout.lines;
	if (file->layout.titles > 0)
		report_note("%s: passed over %" PRIu64 " line%s of text above the table",
		            feed->form.in.name, file->layout.titles,
		            file->layout.titles > 1 ? "s" : "");
	return match_columns(file, feed->files, err);
}

int
table_feed_open(struct table_feed *feed, struct input *first, struct paths paths,
                const struct table_options *options, const struct table_readers *readers,
                struct error *err)
{
	*feed = (struct table_feed){.paths = paths, .options = options, .form = {*first, readers}};
	*first = (struct input){.fd = -1};
	feed->files = memory_zeros(paths.count, sizeof *feed->files, err);
	if (feed->files == NULL)
		return -1;
	const int fd = fcntl(feed->form.in.fd, F_DUPFD_CLOEXEC, 0); /* as a form may take it over */
	if (fd < 0)
		return error_system(err, "%s", feed->form.in.name);
	int status = read_layout(feed, err);
	for (size_t j = 0; status == 0 && j < feed->files->layout.width; j++)
		feed->fingerprint =
			hash_text(feed->fingerprint, feed->files->layout.columns[j].name);
	status = status < 0 ? -1 : hash_input(feed, fd, err);
	close(fd);
	if (status == 0 && feed->files->layout.width == 0)
		return error_set(err, "%s: holds no table: it has neither a header nor a row",
		                 feed->form.in.name);
	return status;
}

void
table_feed_close(struct table_feed *feed)
{
	for (size_t i = 0; feed->files != NULL && i < feed->paths.count; i++) {
		table_layout_free(&feed->files[i].layout);
		free(feed->files[i].places);
	}
	free(feed->files);
	table_form_close(&feed->form);
}

int
table_file_add_location(const struct table_file *file, uint64_t lines, struct error *err)
{
	struct error ignored;
	struct input in = {.fd = -1};
	ssize_t seen = file->uncounted > 0 ? input_open(&in, file->path, &ignored) : 0;

	while (seen >= 0 && in.offset < file->uncounted) {
		seen = input_want(&in, 1, &ignored);
		if (seen <= 0)
			break;
		const uint64_t left = file->uncounted - in.offset;
		const size_t size = (uint64_t)seen < left ? (size_t)seen : (size_t)left;
		lines += table_count_bytes(input_bytes(&in), size, file->layout.newline);
		input_consume(&in, size);
	}
	input_close(&in);
	return error_at(err, "%s: %s %" PRIu64, io_name(file->path),
	                file->layout.cells != NULL ? "row" : "line", lines + 1);
}

/* Bring the chunk's text to `size` bytes, from the window and then straight from the file. */
static int
fill(struct input *in, struct table_chunk *chunk, size_t size, struct error *err)
{
	chunk->store.size = chunk->size > 0 ? TABLE_FIELD_MARGIN + chunk->size : 0;
	if (buffer_reserve(&chunk->store, TABLE_FIELD_MARGIN + size + 1) == NULL)
		return error_memory(err);
	memset(chunk->store.data, 0, TABLE_FIELD_MARGIN);
	chunk->text = chunk->store.data + TABLE_FIELD_MARGIN;

	const size_t seen = in->window.size - in->start, lacking = size - chunk->size;
	const size_t taken = size_min(seen, lacking);
	if (taken > 0)
		memcpy(chunk->text + chunk->size, input_bytes(in), taken);
	in->start += taken;
	chunk->size += taken;
	if (chunk->size == size || in->ended)
		return 0;
	const ssize_t got =
		io_read(in->fd, chunk->text + chunk->size, size - chunk->size, in->name, err);
	if (got < 0)
		return -1;
	chunk->size += (size_t)got;
	in->ended = chunk->size < size;
	return 0;
}

/* Return to the window the bytes that were last taken from the input. */
static int
put_back(struct input *in, const char *bytes, size_t size, struct error *err)
{
	if (in->start < in->window.size) {
		in->start -= size;
		return 0;
	}
	in->start = in->window.size = 0;
	buffer_append(&in->window, bytes, size);
	return buffer_check(&in->window, err);
}

/* Read whole rows that end by the offset `stop`; the chunk is empty when there are no more. */
static int
read_rows(struct table_feed *feed, size_t size, uint64_t stop, struct table_chunk *chunk,
          struct error *err)
{
	const struct table_file *file = &feed->files[feed->current];
	struct input *in = &feed->form.in;
	const uint64_t left = stop > in->offset ? stop - in->offset : 0;
	size_t whole = 0;

	for (chunk->size = 0; whole == 0 && chunk->size < left; size *= 2) {
		const size_t want = size < left ? size : (size_t)left;

		if (chunk->size >= TABLE_ROW_MAX) {
			error_fill(err, ERROR_DATA,
			           "a row of over %d MiB; if a stray quotation mark is the cause, "
			           "give --no-quotes",
			           TABLE_ROW_MAX >> 20);
			return table_file_add_location(file, feed->lines, err);
		}
		if (fill(in, chunk, want, err) < 0 || table_form_check_end(&feed->form, err) < 0)
			return -1;
		if (chunk->size < want) {
			whole = chunk->size;
			break;
		}
		whole = table_whole_rows(file->layout.syntax, chunk->text, chunk->size);
	}
	if (chunk->size > 0 && put_back(in, chunk->text + whole, chunk->size - whole, err) < 0)
		return -1;
	/* Look ahead, so that the last chunk is known as such. */
	if (whole > 0 && (input_want(in, 1, err) < 0 || table_form_check_end(&feed->form, err) < 0))
		return -1;
	chunk->file = file;
	chunk->records = 0;
	chunk->size = whole;
	chunk->id = (uint64_t)feed->current << FILE_ID_SHIFT | in->offset;
	chunk->lines = feed->lines;
	chunk->last = in->ended && in->start == in->window.size;
	in->offset += whole;
	feed->lines += table_count_bytes(chunk->text, whole, file->layout.newline);
	return 0;
}

static int
read_records(struct table_feed *feed, size_t size, struct table_chunk *chunk, struct error *err)
{
	struct table_records *records = feed->form.records;
	const uint64_t first = feed->lines, left = feed->stop > first ? feed->stop - first : 0;
	const size_t count = left > 0 ? size_min(size / records->row_size + 1, left) : 0;

	*chunk = (struct table_chunk){&feed->files[feed->current], chunk->store, .records = count,
	                              .id = (uint64_t)feed->current << FILE_ID_SHIFT | first,
	                              .lines = first};
	if (count == 0)
		return 0;
	/* Zeros, so that gaps do not enter the fingerprint. */
	if (buffer_zeros(&chunk->store, count, records->row_size) == NULL)
		return error_memory(err);
	feed->lines += count;
	return records->form->fetch(records, first, count, &chunk->store, err);
}

/*
 * Jump to the last line end before `target`, if it cannot lie inside quotes: no row
 * is longer than twice the limit, so a stretch that long without the mark proves it.
 */
static int
jump_near(struct table_feed *feed, uint64_t target, struct buffer *scratch, struct error *err)
{
	const uint64_t stretch = 2 * (uint64_t)TABLE_ROW_MAX;
	struct table_file *file = &feed->files[feed->current];
	struct input *in = &feed->form.in;
	char *const text = buffer_array(scratch, SEEK_BYTES, 1);
	size_t whole = 0;

	if (text == NULL)
		return error_memory(err);
	if (target < in->offset + stretch)
		return 0;
	for (uint64_t at = target - stretch; at < target; at += SEEK_BYTES) {
		if (io_read_at(in->fd, text, SEEK_BYTES, at, in->name, err) < 0)
			return -1;
		if (file->layout.syntax.quotes && memchr(text, '"', SEEK_BYTES) != NULL)
			return 0;
	}
	whole = table_whole_rows(file->layout.syntax, text, SEEK_BYTES);
	if (whole == 0)
		return 0;
	file->uncounted = in->offset = target - SEEK_BYTES + whole;
	in->start = in->window.size = 0;
	in->ended = false;
	feed->lines = 0;
	return lseek(in->fd, (off_t)in->offset, SEEK_SET) < 0 ? error_system(err, "%s", in->name)
	                                                      : 0;
}

/* Pass over the rows that end by the offset `target`. */
static int
skip_rows(struct table_feed *feed, uint64_t target, struct error *err)
{
	struct table_chunk chunk = {.size = 1};
	int status = jump_near(feed, target, &chunk.store, err);

	while (status == 0 && chunk.size > 0)
		status = read_rows(feed, SEEK_BYTES, target, &chunk, err);
	buffer_free(&chunk.store);
	return status;
}

/* The record at which a part starts or ends, for an offset in all files' bytes. */
static uint64_t
record_at(const struct table_feed *feed, uint64_t offset, uint64_t file_start)
{
	const uint64_t count = feed->form.records->count;

	if (offset <= file_start || offset >= feed->before)
		return offset <= file_start ? 0 : count;
	return (uint64_t)((double)(offset - file_start) / (double)feed->size * (double)count);
}

/* Make the open file ready to give the part's rows, which may be none. */
static int
enter_file(struct table_feed *feed, struct error *err)
{
	const struct table_file *file = &feed->files[feed->current];
	const uint64_t before = feed->before;
	const uint64_t start = feed->start;
	uint64_t end = feed->end;

	feed->hashes_rows = feed->size > HASH_WHOLE_FILE_BYTES && start == 0 && end == UINT64_MAX;
	feed->stop = 0;
	feed->before += (uint64_t)int_max(feed->size, 0);
	if (feed->size >= 0 && (feed->before <= start || before >= end))
		return 0;
	if (feed->current > 0 && read_layout(feed, err) < 0)
		return -1;
	if (feed->form.packed && start > before)
		return 0;
	if (feed->form.packed)
		end = UINT64_MAX;
	if (feed->form.records == NULL) {
		feed->stop = end >= feed->before ? UINT64_MAX : end - before;
		return start > before ? skip_rows(feed, start - before, err) : 0;
	}
	for (size_t j = 0; j < feed->files->layout.width; j++)
		if (file->places[j] != SIZE_MAX)
			file->layout.cells[file->places[j]].wanted |= feed->uses[j] != 0;
	feed->lines = record_at(feed, start, before);
	feed->stop = record_at(feed, end, before);
	return 0;
}

int
table_feed_start(struct table_feed *feed, struct part part, const unsigned char *uses,
                 struct error *err)
{
	uint64_t total = 0;

	for (size_t i = 0; part.count > 1 && i < feed->paths.count; i++) {
		const char *path = feed->paths.names[i];
		struct stat status = {0};

		if (!io_is_stdin(path) && stat(path, &status) < 0)
			return error_system(err, "%s", path);
		if (!S_ISREG(status.st_mode))
			return error_misuse(err, "%s: --part needs named files, not a pipe",
			                    io_name(path));
		total += (uint64_t)status.st_size;
	}
	feed->start = part.count > 1 ? io_part_start(part, total) : 0;
	feed->end = part.count > 1 ? io_part_end(part, total) : UINT64_MAX;
	feed->uses = uses;
	return enter_file(feed, err);
}

int
table_feed_next(struct table_feed *feed, size_t size, struct table_chunk *chunk, struct error *err)
{
	for (;;) {
		if (feed->form.records != NULL ? read_records(feed, size, chunk, err)
		                               : read_rows(feed, size, feed->stop, chunk, err))
			return -1;
		if (chunk->size > 0 || chunk->records > 0)
			break;
		if (feed->current + 1 == feed->paths.count)
			return 0;
		table_form_close(&feed->form);
		if (input_open(&feed->form.in, feed->paths.names[++feed->current], err) < 0 ||
		    hash_input(feed, feed->form.in.fd, err) < 0 || enter_file(feed, err) < 0)
			return -1;
	}
	const struct table_text bytes =
		chunk->records > 0 ? (struct table_text){chunk->store.data, chunk->store.size}
				   : (struct table_text){chunk->text, chunk->size};
	if (feed->size < 0)
		feed->fingerprint = hash_bytes(feed->fingerprint, bytes.bytes, bytes.size);
	if (feed->hashes_rows)
		feed->content = hash_bytes(feed->content, bytes.bytes, bytes.size);
	if (chunk->size > 0 && !table_is_line_end(chunk->text[chunk->size - 1]))
		chunk->text[chunk->size++] = '\n';
	return 1;
}
