#include "kde/input/wkt.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/number.h"
#include "base/watch.h"
#include "kde/input/source.h"

struct copier {
	struct table *table;
	size_t geometry; /* its column */
	struct scratch *copy;
	struct buffer text;
	uint64_t rows, broken; /* so far; and the one to blame, or 0 */
	int64_t srid;          /* 0 until a row gives one */
};

/* PostGIS writes SRID=4326; in front of WKT, which is removed, or puts the code in hex WKB. */
static int64_t
take_srid(struct table_text *text)
{
	const char *const at = text->bytes, *const stop = memchr(at, ';', text->size);
	char hex[9] = "";
	int64_t srid;

	if (stop != NULL && strncasecmp(at, "SRID=", 5) == 0 &&
	    number_parse_int(at + 5, (size_t)(stop - at) - 5, &srid)) {
		*text = table_trim(
			(struct table_text){stop + 1, text->size - (size_t)(stop + 1 - at)});
		return srid;
	}
	if (text->size < 18 || at[0] != '0' || !strchr("26AEae", at[at[1] == '1' ? 8 : 2]))
		return 0;
	const uint32_t code = (uint32_t)strtoul(memcpy(hex, at + 10, 8), NULL, 16);
	return at[1] == '1' ? __builtin_bswap32(code) : code;
}

/*
 * GDAL would read 2x3 as 2, stop at the bracket that closes the first, and take two vertices that
 * lack their comma for one with a height and a measure.
 */
static bool
is_read_whole(struct table_text text)
{
	int depth = 0, numbers = 0, usual = 0; /* in this vertex, and in the one before */
	double value;

	for (size_t i = 0, start = 0; i < text.size && isalpha((unsigned char)*text.bytes); i++) {
		const char c = text.bytes[i];

		if (strchr("(), \t\r\n", c) == NULL)
			continue;
		if (i > start && isalpha((unsigned char)text.bytes[start]))
			usual = 0;
		else if (i > start && !number_parse_double(text.bytes + start, i - start, &value))
			return false;
		else
			numbers += i > start;
		if (numbers > 0 && (c == ',' || c == ')')) {
			if (usual > 0 && numbers != usual)
				return false;
			usual = numbers;
			numbers = 0;
		}
		start = i + 1;
		depth += (c == '(') - (c == ')');
		if (c == ')' && depth == 0)
			return start == text.size;
	}
	return true;
}

static void
add_field(struct buffer *out, struct table_text text)
{
	buffer_char(out, '"');
	for (size_t i = 0; i < text.size; i++)
		buffer_append(out, text.bytes[i] == '"' ? "\"\"" : text.bytes + i,
		              text.bytes[i] == '"' ? 2 : 1);
	buffer_char(out, '"');
}

/* GDAL would take a column of such a name for a second geometry. */
static bool
is_attribute(const struct copier *copier, size_t column)
{
	const char *name = table_column_name(copier->table, column);

	return column != copier->geometry && strcasecmp(name, "WKT") != 0 &&
	       strncasecmp(name, "_WKT", 4) != 0;
}

static int
copy_row(struct copier *copier, const struct table_rows *rows, size_t row, struct error *err)
{
	struct table_text shape = table_trim(table_texts(rows, copier->geometry)[row]);
	const int64_t srid = take_srid(&shape);
	char room[TABLE_NUMBER_MAX];

	if (++copier->rows == copier->broken || !is_read_whole(shape))
		return error_set(err,
		                 "the geometry '%.*s' is not valid WKT; mend or remove the row",
		                 table_shown(shape), shape.bytes);
	if (srid > 0 && copier->srid > 0 && srid != copier->srid)
		return error_set(
			err, "SRID %" PRId64 " follows SRID %" PRId64 "; give each system a file",
			srid, copier->srid);
	copier->srid = srid > 0 ? srid : copier->srid;
	add_field(&copier->text,
	          table_is_missing(copier->table, shape) ? table_text_of("POINT EMPTY") : shape);
	for (size_t j = 0; j < table_column_count(copier->table); j++)
		if (is_attribute(copier, j)) {
			buffer_char(&copier->text, ',');
			add_field(&copier->text,
			          table_plain_text(rows, j, table_texts(rows, j)[row], room));
		}
	buffer_char(&copier->text, '\n');
	return 0;
}

static int
write_text(struct copier *copier, struct error *err)
{
	const size_t size = copier->text.size;

	copier->text.size = 0;
	if (buffer_check(&copier->text, err) < 0)
		return -1;
	return copier->copy != NULL ? scratch_append(copier->copy, copier->text.data, size, err)
	                            : 0;
}

static int
copy_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	(void)worker;
	for (size_t row = 0; row < table_row_count(rows); row++)
		if (copy_row(context, rows, row, err) < 0)
			return table_add_location(rows, row, err);
	return write_text(context, err);
}

static int
copy_table(struct copier *copier, const char *name, struct error *err)
{
	const ssize_t geometry = kde_columns_geometry(copier->table, name, err);

	if (geometry < 0)
		return -1;
	copier->geometry = (size_t)geometry;
	buffer_text(&copier->text, "WKT,"); /* GDAL wants a comma even after a single column */
	for (size_t j = 0, kept = 0; j < table_column_count(copier->table); j++) {
		table_want(copier->table, j, TABLE_TEXTS);
		if (!is_attribute(copier, j))
			continue;
		buffer_text(&copier->text, kept++ > 0 ? "," : "");
		add_field(&copier->text, table_text_of(table_column_name(copier->table, j)));
	}
	buffer_char(&copier->text, '\n');
	const struct table_scan scan = {.give = copy_rows, .context = copier};
	return write_text(copier, err) < 0 ? -1 : table_scan(copier->table, &scan, err);
}

static int
run_copier(struct copier *copier, const struct kde_conversion *job, struct error *err)
{
	copier->table = table_open((struct paths){&job->path, 1}, &job->table, err);
	const int status = copier->table != NULL ? copy_table(copier, job->geometry, err) : -1;

	table_close(copier->table);
	buffer_free(&copier->text);
	return status;
}

/* Where .csv starts in roads.csv or roads.csv.gz; the end of a name that has no ending. */
static const char *
find_ending(const char *path)
{
	static const char *const packed[] = {".gz", ".zst", ".xz", ".bz2"};
	const char *const base = basename(path);
	size_t size = strlen(base);

	for (size_t i = 0; i < COUNT_OF(packed); i++)
		size -= io_has_ending(base, packed[i]) ? strlen(packed[i]) : 0;
	const char *const dot = memrchr(base, '.', size);
	return dot != NULL ? dot : base + size;
}

bool
kde_has_ending(const char *path, const char *ending)
{
	const char *const own = find_ending(path);

	return strcspn(own + (*own == '.'), ".") + 1 == strlen(ending) &&
	       strncasecmp(own, ending, strlen(ending)) == 0;
}

static int
read_prj(const char *path, struct buffer *system, struct error *err)
{
	static const char *const endings[] = {"prj", "PRJ"};
	struct buffer name = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && system->size == 0 && i < COUNT_OF(endings); i++) {
		name.size = 0;
		buffer_printf(&name, "%.*s.%s", (int)(find_ending(path) - path), path, endings[i]);
		const char *prj = buffer_string(&name);
		if (access(prj, F_OK) == 0)
			status = watch_input(prj, err) < 0
			                 ? -1
			                 : io_slurp(prj, KDE_CRS_TEXT_MAX, system, err);
	}
	buffer_free(&name);
	return status;
}

int
kde_wkt_copy(const struct kde_conversion *job, struct scratch *copy, struct buffer *system,
             struct error *err)
{
	struct copier copier = {.copy = copy};

	if (run_copier(&copier, job, err) < 0)
		return -1;
	if (copier.srid == 0)
		return read_prj(job->path, system, err);
	/* PostGIS keeps the systems of ESRI under their own numbers. */
	buffer_printf(system, "%s:%" PRId64, copier.srid > KDE_EPSG_MAX ? "ESRI" : "EPSG",
	              copier.srid);
	return buffer_check(system, err);
}

int
kde_wkt_blame(const struct kde_conversion *job, uint64_t row, struct error *err)
{
	struct copier copier = {.broken = row};

	return run_copier(&copier, job, err) < 0
	               ? -1
	               : error_set(err, "%s: GDAL cannot read its geometry", job->path);
}
