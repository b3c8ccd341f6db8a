/* Running GDAL.  It is not linked, so that tables neither need it nor wait for it to load. */
#include "kde/input/layer.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/report.h"
#include "kde/input/wkt.h"

enum { HEAD_BYTES = 4096, ARGUMENTS_MAX = 40, REPORT_BYTES_MAX = 64 << 20 };

static bool
has_layer_ending(const char *path)
{
	static const char *const endings[] = {".gpkg",     ".shp", ".shp.zip", ".shz",
	                                      ".geojsonl", ".fgb", ".kml",     ".gpx"};

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (io_has_ending(path, endings[i]))
			return true;
	return kde_has_ending(path, ".json") || kde_has_ending(path, ".geojson");
}

/* An object, perhaps after a byte-order mark, blanks, or the start of an array or a sequence. */
static bool
is_json(const char *head, size_t size)
{
	static const char lead[] = BYTE_ORDER_MARK " \t\r\n[\x1e";
	size_t at = 0, braces = 0;

	for (; at < size && (head[at] == '{' || (head[at] != 0 && strchr(lead, head[at]))); at++)
		braces += head[at] == '{';
	return braces == 1 && at < size && head[at] == '"';
}

int
kde_is_layer(struct input *in, const char *path, struct error *err)
{
	static const char *const starts[] = {"SQLite format 3", "fgb\3"};
	const ssize_t seen = input_want(in, HEAD_BYTES, err);

	if (seen <= 0)
		return (int)seen;
	const char *head = input_bytes(in);
	const size_t size = seen < HEAD_BYTES ? (size_t)seen : HEAD_BYTES;
	if (has_layer_ending(path))
		return 1;
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (size >= strlen(starts[i]) && memcmp(head, starts[i], strlen(starts[i])) == 0)
			return 1;
	return is_json(head, size);
}

int
kde_path_is_layer(const char *path, struct error *err)
{
	struct stat file;
	struct input in;

	if (io_is_stdin(path) || stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return has_layer_ending(path);
	const int is_layer = input_open(&in, path, err) < 0 ? -1 : kde_is_layer(&in, path, err);
	input_close(&in);
	return is_layer;
}

struct command {
	const char *words[ARGUMENTS_MAX];
	size_t count;
	const struct scratch *input; /* its standard input, if open */
};

#define ADD(command, ...) add_words(command, (const char *const[]){__VA_ARGS__, NULL})

static void
add_words(struct command *command, const char *const *words)
{
	while (*words != NULL)
		command->words[command->count++] = *words++;
}

/* GDAL may end with status 0 after an error, such as a cut file, so its messages decide too. */
static int
judge(const char *path, int ending, const struct scratch *messages, struct error *err)
{
	struct buffer store = {0};
	int status = io_slurp(messages->path, REPORT_BYTES_MAX, &store, err);
	const char *text = buffer_string(&store), *failure = strstr(text, "ERROR"),
		   *warning = strstr(text, "Warning");

	if (status == 0 && failure != NULL)
		status = error_set(err, "GDAL says: %.*s", (int)strcspn(failure, "\n"), failure);
	else if (status == 0 && ending != 0)
		status = error_set(err, "GDAL cannot read it as a vector layer");
	else if (status == 0 && warning != NULL)
		report_warning("%s: GDAL says: %.*s", path, (int)strcspn(warning, "\n"), warning);
	buffer_free(&store);
	return status;
}

static int
spawn_and_wait(const struct command *command, int out, int messages, int *ending, struct error *err)
{
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	if (command->input->is_open)
		posix_spawn_file_actions_adddup2(&actions, command->input->fd, STDIN_FILENO);
	else
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
	errno = posix_spawnp(&child, command->words[0], &actions, NULL,
	                     (char *const *)command->words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errno != 0)
		return error_system(
			err, "vector layers need GDAL (package gdal-bin), whose %s did not start",
			command->words[0]);
	while (waitpid(child, ending, 0) < 0)
		if (errno != EINTR)
			return error_system(err, "%s", command->words[0]);
	return 0;
}

/* GDAL does not always notice a full disk, so a line end is added, which would then fail.
 */
static int
run(const struct command *command, const char *path, struct scratch *out, struct error *err)
{
	struct scratch messages = {0};
	int ending = 0;
	const bool failed = scratch_open(out, err) < 0 || scratch_open(&messages, err) < 0 ||
	                    spawn_and_wait(command, out->fd, messages.fd, &ending, err) < 0 ||
	                    io_write(out->fd, "\n", 1, scratch_folder(), err) < 0 ||
	                    judge(path, ending, &messages, err) < 0;

	scratch_close(&messages);
	return failed ? -1 : 0;
}

/* A conversion in progress.  Texts that point into `report` are of the chosen layer. */
struct converter {
	const struct kde_conversion *job;
	struct scratch copy; /* of a table with WKT */
	struct buffer source, report, names, query;
	size_t layers;
	const char *name, *system, *geometry;
	bool dates, several_geometries;
};

static void
add_source(struct command *command, struct converter *converter)
{
	command->input = &converter->copy;
	if (converter->copy.is_open)
		ADD(command, "--config", "OGR_CSV_MAX_LINE_SIZE", "-1", "-oo", "HEADERS=YES", "-oo",
		    "KEEP_GEOM_COLUMNS=NO", "CSV:/dev/stdin");
	else
		ADD(command, buffer_string(&converter->source));
}

/* Run a command on the source, and append what it prints to `out`. */
static int
ask(struct command *command, struct converter *converter, struct buffer *out, struct error *err)
{
	struct scratch answer = {0};

	add_source(command, converter);
	const bool failed = run(command, converter->job->path, &answer, err) < 0 ||
	                    io_slurp(answer.path, REPORT_BYTES_MAX, out, err) < 0;
	scratch_close(&answer);
	buffer_char(out, '\0');
	return failed ? -1 : buffer_check(out, err);
}

/* What follows `key` in the report of ogrinfo, or NULL. */
static char *
find_entry(char *report, const char *key)
{
	char *entry = strstr(report, key);

	return entry != NULL ? entry + strlen(key) : NULL;
}

/* Cut an entry off after its line, and the indented ones below it. */
static const char *
ended(char *entry)
{
	char *end = entry;

	while (end != NULL && (end = strchr(end, '\n')) != NULL && end[1] == ' ')
		end++;
	if (end != NULL)
		*end = '\0';
	return entry;
}

static int
choose_layer(struct converter *converter, struct error *err)
{
	static const char start[] = "\nLayer name: ";
	const char *wanted = converter->job->layer;
	size_t matches = 0;

	for (char *next = find_entry(converter->report.data, start); next != NULL;
	     converter->layers++) {
		char *name = next;

		if ((next = find_entry(name, start)) != NULL)
			*(next - strlen(start)) = '\0';
		const bool spatial = find_entry(name, "\nGeometry: None") == NULL;
		const bool dates = find_entry(name, ": Date") != NULL,
			   several = find_entry(name, "\nGeometry (") != NULL;
		char *system = find_entry(name, "\nLayer SRS WKT:\n"),
		     *geometry = find_entry(name, "\nGeometry Column = ");
		ended(name);
		if (spatial)
			buffer_printf(&converter->names, "%s'%s'",
			              converter->names.size > 0 ? ", " : "", name);
		if (spatial && (wanted == NULL || strcmp(name, wanted) == 0)) {
			matches++;
			converter->name = name;
			converter->dates = dates;
			converter->several_geometries = several;
			converter->system = ended(system);
			converter->geometry = geometry != NULL ? ended(geometry) : "geometry";
		}
	}
	if (converter->names.size == 0)
		return error_set(err, "GDAL finds no geometry in it");
	if (matches != 1)
		return error_misuse(err, "has the layers %.1500s; name one with %s",
		                    buffer_string(&converter->names), converter->job->layer_option);
	if (converter->several_geometries)
		return error_set(err,
		                 "GDAL finds several columns of geometry in it; keep only one");
	if (converter->layers > 1 && converter->name[0] == '-')
		return error_set(err, "GDAL would take the layer '%s' for an option; rename it",
		                 converter->name);
	return 0;
}

static int
find_system(const struct converter *converter, struct kde_crs *crs, struct error *err)
{
	const struct kde_conversion *job = converter->job;
	const char *system = converter->system;
	struct kde_crs named = {0};
	/* A GeoPackage marks an unknown system with a placeholder. */
	const bool stated = system != NULL && system[0] != '(' &&
	                    strncmp(system, "ENGCRS", 6) != 0 &&
	                    strstr(system, "[\"Undefined ") == NULL;

	if (job->crs != NULL && kde_crs_parse(job->crs, &named, err) < 0)
		return -1;
	*crs = named;
	if (!stated || (job->crs != NULL && !job->own_crs_first))
		return 0;
	if (kde_crs_parse(system, crs, err) < 0)
		return -1;
	if (kde_crs_differ(crs, &named))
		report_note("%s: is read in its own system, %s, and not in that of --input-crs",
		            job->path, kde_crs_name(crs));
	return 0;
}

static int
inspect_layer(struct converter *converter, struct error *err)
{
	const char *path = converter->job->path;
	struct command command = {0};

	/* With ./ in front, no name passes for an option or for the address of a database. */
	buffer_printf(&converter->source, "%s%s", path[0] == '/' ? "/." : "./", path);
	ADD(&command, "ogrinfo", "-ro", "-so", "-al", "-nomd", "-nocount", "-noextent");
	if (buffer_check(&converter->source, err) < 0 ||
	    ask(&command, converter, &converter->report, err) < 0 ||
	    choose_layer(converter, err) < 0)
		return error_at(err, "%s", path);
	return 0;
}

/* To GDAL, WKT that it cannot read is no geometry at all; in the copy no other row lacks one. */
static int
inspect_table(struct converter *converter, struct error *err)
{
	struct command command = {0};
	struct buffer answer = {0};

	if (kde_wkt_copy(converter->job, &converter->copy, &converter->report, err) < 0)
		return -1;
	converter->name = "stdin";
	converter->geometry = "geometry";
	converter->system = converter->report.size > 0 ? buffer_string(&converter->report) : NULL;
	ADD(&command, "ogr2ogr", "-f", "CSV", "-sql",
	    "SELECT FID FROM stdin WHERE OGR_GEOMETRY IS NULL LIMIT 1", "/vsistdout/");
	const int status = ask(&command, converter, &answer, err);
	const char *text = buffer_string(&answer);
	const uint64_t broken = strtoull(text + strcspn(text, "123456789"), NULL, 10);
	buffer_free(&answer);
	if (status < 0)
		return error_at(err, "%s", converter->job->path);
	return broken > 0 ? kde_wkt_blame(converter->job, broken, err) : 0;
}

/* Whether a field starts at `text` with a date in GDAL's form. */
static bool
is_slashed_date(const char *text, size_t size)
{
	static const char form[] = ",9999/99/99";

	for (size_t i = 0; i < strlen(form); i++)
		if (i == size ||
		    (form[i] == '9' ? text[i] < '0' || text[i] > '9' : text[i] != form[i]))
			return false;
	return true;
}

/* GDAL writes 2024/03/01, where users see and type 2024-03-01. */
static int
restore_dates(const struct scratch *table, struct error *err)
{
	const size_t size = (size_t)io_size(table->fd);
	char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, table->fd, 0);

	if (text == MAP_FAILED)
		return error_system(err, "%s", scratch_folder());
	for (size_t i = 0; i < size; i++)
		if (is_slashed_date(text + i, size - i))
			text[i + 5] = text[i + 8] = '-';
	munmap(text, size);
	return 0;
}

static void
quote_for_sql(struct buffer *query, const char *name)
{
	buffer_char(query, '"');
	for (; *name != '\0'; name++)
		buffer_append(query, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	buffer_char(query, '"');
}

/* A row of the joined polygons, and of how many features have none. */
static const char *
dissolving_query(struct converter *converter)
{
	struct buffer *query = &converter->query;

	buffer_text(query, "SELECT ST_Union(area), COUNT(*) - COUNT(area) AS others FROM "
	                   "(SELECT ST_CollectionExtract(ST_MakeValid(");
	quote_for_sql(query, converter->geometry);
	buffer_text(query, "), 3) AS area FROM ");
	quote_for_sql(query, converter->name);
	buffer_text(query, " LIMIT -1 OFFSET 0)"); /* or SQLite would compute `area` twice */
	return buffer_string(query);
}

static int
convert(struct converter *converter, struct kde_crs *crs, struct scratch *table, struct error *err)
{
	struct command command = {0};

	if (find_system(converter, crs, err) < 0)
		return -1;
	ADD(&command, "ogr2ogr", "-f", "CSV", "-lco", "GEOMETRY=AS_WKT", "--config",
	    "OGR_WKT_PRECISION", "17");
	ADD(&command, "-dim", "XY", "-nlt", "CONVERT_TO_LINEAR");
	if (!converter->job->whole)
		ADD(&command, "-explodecollections");
	ADD(&command, "/vsistdout/");
	add_source(&command, converter);
	if (converter->job->dissolve)
		ADD(&command, "-dialect", "SQLite", "-sql", dissolving_query(converter));
	else if (converter->layers > 1)
		ADD(&command, converter->name);
	if (run(&command, converter->job->path, table, err) < 0)
		return -1;
	return converter->dates ? restore_dates(table, err) : 0;
}

int
kde_layer_convert(const struct kde_conversion *job, struct kde_crs *crs, struct scratch *table,
                  struct error *err)
{
	struct converter converter = {job};
	struct stat file = {0};

	if (!io_is_stdin(job->path) && stat(job->path, &file) < 0)
		return error_system(err, "%s", job->path);
	if (!S_ISREG(file.st_mode))
		return error_misuse(
			err, "%s: GDAL reads geometry only from a named file, not from a pipe",
			io_name(job->path));
	const bool is_table = job->geometry != NULL || kde_has_ending(job->path, ".csv") ||
	                      kde_has_ending(job->path, ".tsv");
	int status = is_table ? inspect_table(&converter, err) : inspect_layer(&converter, err);
	if (status == 0 && convert(&converter, crs, table, err) < 0)
		status = error_at(err, "%s", job->path);
	scratch_close(&converter.copy);
	buffer_free(&converter.source);
	buffer_free(&converter.report);
	buffer_free(&converter.names);
	buffer_free(&converter.query);
	return status;
}
